//! The claim: for each core the host reads DRAM\[0\], decides, and writes. Nothing makes the three
//! atomic.

use crate::address::CoreId;
use crate::engine::recorder::Recorder;
use crate::model::Bank;
use crate::model::event::*;
use crate::recipe::Options;
use crate::target::Target;

/// What `bad-magic` puts in DRAM\[0\]: any word but the two that the host knows.
const FOREIGN_WORD: u32 = 0x0BAD_C0DE;

/// Claims each core in turn until one is refused, and says whether every core was claimed.
pub fn record(recorder: &mut Recorder, target: &Target, options: &Options) -> bool {
    let injected = |injection| options.inject.contains(&injection);
    for (injection, word) in [
        (Injection::SecondClaim, Claim::CLAIMED),
        (Injection::BadMagic, FOREIGN_WORD),
    ] {
        if injected(injection) {
            recorder.emit(Event::Inject(InjectedWrite {
                injection,
                at: Bank::Private(CoreId::FIRST).at(target.dram.base),
                word,
            }));
        }
    }
    for core in CoreId::first(target.cores) {
        let at = Bank::Private(core).at(target.dram.base);
        let word = recorder.memory.word(at);
        let verdict = match word {
            Claim::READY => ClaimVerdict::Ready,
            Claim::CLAIMED => ClaimVerdict::Taken,
            _ => ClaimVerdict::Incompatible,
        };
        let read = if injected(Injection::ClaimRead) {
            ClaimAction::ReadFailed
        } else {
            ClaimAction::Read(word)
        };
        let write = if injected(Injection::ClaimWrite) {
            ClaimAction::WriteFailed
        } else {
            ClaimAction::Write(Claim::CLAIMED)
        };
        for action in [read, ClaimAction::Decide(word, verdict), write] {
            let claim = Claim { core, at, action };
            recorder.emit(Event::Claim(claim));
            if claim.is_refusal() {
                return false;
            }
        }
    }
    if !recorder.state.host.released {
        recorder.emit(Event::Finding(Box::new(Finding::ClaimedUnbooted)));
    }
    true
}
