//! The six staging steps, and the two ways in which their failure is reported.

use crate::address::Region;
use crate::engine::recorder::Recorder;
use crate::model::Bank;
use crate::model::event::*;
use crate::recipe::Options;
use crate::target::Side;
use strum::VariantArray;

/// Records the staging and the upload, and says whether the image reached the device.
pub fn record(recorder: &mut Recorder, options: &Options, headers: &[Header]) -> bool {
    if options.num_libs.0 > LibraryCount::MOST {
        recorder.emit(Event::Stage(Stage::Returned(StageReturn::TooManyLibraries)));
        return false;
    }
    for (position, &step) in StageStep::VARIANTS.iter().enumerate() {
        if !options.inject.contains(&step.injection()) {
            recorder.emit(Event::Stage(Stage::Done(step)));
            continue;
        }
        recorder.emit(Event::Stage(Stage::Failed(step)));
        for allocation in StageStep::VARIANTS[..position]
            .iter()
            .rev()
            .filter_map(|done| done.allocates())
        {
            recorder.emit(Event::Stage(Stage::Freed(allocation)));
        }
        // The shipped code gets only the first step's failure right.
        if options.shipped_defect && step != StageStep::Record {
            recorder.emit(Event::Stage(Stage::Returned(StageReturn::FalseSuccess)));
            recorder.emit(Event::Finding(Box::new(Finding::UseAfterFree)));
        } else {
            recorder.emit(Event::Stage(Stage::Returned(StageReturn::OutOfResources)));
        }
        return false;
    }
    recorder.emit(Event::Stage(Stage::Returned(StageReturn::Success)));

    for header in headers {
        let parts = Side::BOTH.map(|side| (side.into(), header.part(side)));
        for (part, region) in [(ImagePart::Header, Region::new(header.at, Header::SIZE))]
            .into_iter()
            .chain(parts)
        {
            recorder.transfer(
                Route::Upload,
                part,
                Bank::Image.span(region),
                Bank::Staged.at(region.base),
            );
        }
    }
    true
}
