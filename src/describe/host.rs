//! Sentences for what the host does.

use super::parts::Sentence;
use crate::address::Addr;
use crate::model::event::*;
use crate::symbols::Symbols;
use crate::text::counted;

const FAILS: &str = " fails; boot_state stays 0";

pub fn stage(stage: Stage) -> String {
    match stage {
        Stage::Done(step) => format!("step {}: {step}", step.number()),
        Stage::Failed(step) => format!("step {} fails: {step}", step.number()),
        Stage::Freed(allocation) => format!("free the {allocation}"),
        Stage::Returned(returned) => format!("staging returns {returned}"),
    }
}

impl LibraryCount {
    /// Says how the runtime stages a model that has this many libraries.
    pub fn staging_path(self) -> String {
        match self.0 {
            1 => "with one library the runtime stages under a lock, once for each NeuronCore, and keeps the result for later models".into(),
            count @ ..=Self::MOST => format!("with {count} libraries the runtime stages a copy for this model"),
            count => format!("this one has {count}"),
        }
    }

    /// Says which freed result the caller goes on to use, under the defect in the shipped runtime.
    pub(crate) fn freed_result(self) -> &'static str {
        match self.0 {
            1 => "that is the NeuronCore's result, used under the lock",
            _ => "that is the model's own result, and the test of the status passes, since it is 0",
        }
    }
}

pub fn release(release: Release) -> &'static str {
    match release {
        Release::RunStall => "the host writes 0x00 over run-stall 0xff",
        Release::Semaphore => "the sequencer core releases the cores through a semaphore",
        Release::Held => "run-stall stays 0xff: no core is released (injected)",
    }
}

pub fn claim(Claim { core, action, .. }: &Claim) -> Sentence {
    let (label, verb): (String, String) = match action {
        ClaimAction::Read(word) => (format!("read {word:#010x} from DRAM[0] of "), "".into()),
        ClaimAction::Decide(_, ClaimVerdict::Ready) => {
            ("".into(), " shows the ready word: claim it".into())
        }
        ClaimAction::Decide(_, ClaimVerdict::Taken) => {
            ("status 8: another instance holds ".into(), "".into())
        }
        ClaimAction::Decide(word, ClaimVerdict::Incompatible) => (
            "status 8: the image on ".into(),
            format!(" is incompatible, with {word:#010x} in DRAM[0]"),
        ),
        ClaimAction::Write(word) => (
            format!("write {word:#010x} to DRAM[0] of "),
            "; boot_state = 1".into(),
        ),
        ClaimAction::ReadFailed => ("the read of DRAM[0] of ".into(), FAILS.into()),
        ClaimAction::WriteFailed => ("the write to DRAM[0] of ".into(), FAILS.into()),
    };
    Sentence {
        label,
        core: Some(*core),
        ..verb.into()
    }
}

pub fn load(load: Load, symbols: &Symbols) -> String {
    match load {
        Load::Record { size, .. } => format!(
            "the host sends the load record for {}",
            counted(size, "byte")
        ),
        Load::Unload { selector } => {
            format!("the host sends the unload record for library {selector}")
        }
        Load::Checked { start: Addr(0), .. } => "the device refuses the library: its start \
                                                 symbol is 0"
            .into(),
        Load::Checked { start, .. } => {
            format!("loaded; the start symbol is {}", symbols.describe(start))
        }
    }
}

pub fn request(request: &HostRequest) -> String {
    match request.task {
        Task::Start { .. } => "the host asks core 0 to call init and the start symbol".into(),
        Task::Kernel { id, .. } => format!("the host asks core 0 to run kernel {id}"),
    }
}

pub fn reply(Reply { kernel, answer }: &Reply) -> String {
    let subject = kernel.map_or("the start symbol".into(), |id| format!("kernel {id}"));
    let no_table = |reason| format!("miss: {subject} cannot be looked up, as {reason}");
    match answer {
        Answer::Returned(value) => format!("{subject} returned {value:#x}"),
        Answer::Miss => {
            format!("miss: {subject} is not in kernel_info_table, and was not registered")
        }
        Answer::NoTable { has_sections: true } => {
            no_table("the library has no kernel_info_table section")
        }
        Answer::NoTable {
            has_sections: false,
        } => no_table("kernel_info_table cannot be found without section headers"),
        Answer::Silence => format!("no answer for {subject}: core 0 is not waiting"),
    }
}
