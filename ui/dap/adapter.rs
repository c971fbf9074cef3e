//! Gives each request to whatever answers it.

use super::breakpoints::Breakpoints;
use super::handles::{Handles, thread_of};
use super::running::Runner;
use super::wire::{Client, Request};
use super::{Message, memory, variables};
use crate::cli::args::SourceArgs;
use clap::Parser;
use color_eyre::Result;
use color_eyre::eyre::{bail, eyre};
use q7dbg::address::CoreId;
use q7dbg::session::{self, Debugger, RunArgs, Session};
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::PathBuf;
use std::sync::mpsc::Sender;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Initialize {
    lines_start_at1: Option<bool>,
    columns_start_at1: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Launch {
    program: Option<PathBuf>,
    #[serde(default)]
    args: Vec<String>,
    cwd: Option<PathBuf>,
    /// Helix gives every argument as a string.
    #[serde(default)]
    stop_on_entry: Value,
}

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Options {
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    run: RunArgs,
}

pub struct Adapter {
    pub client: Client,
    session: Option<Session>,
    handles: Handles,
    breakpoints: Breakpoints,
    runner: Runner,
    /// The run starts once it is both launched and configured, which a client may do in either order.
    is_configured: bool,
    stops_on_entry: bool,
}

fn capabilities() -> Value {
    let supported = [
        "ConfigurationDoneRequest",
        "StepBack",
        "SteppingGranularity",
        "ConditionalBreakpoints",
        "FunctionBreakpoints",
        "DataBreakpoints",
        "InstructionBreakpoints",
        "EvaluateForHovers",
        "DisassembleRequest",
        "ReadMemoryRequest",
        "ExceptionInfoRequest",
        "CancelRequest",
        "DelayedStackTraceLoading",
        "TerminateRequest",
    ];
    supported
        .iter()
        .map(|name| (format!("supports{name}"), Value::from(true)))
        .collect()
}

fn launched(session: &mut Option<Session>) -> Result<&mut Debugger> {
    let debugger = &mut session
        .as_mut()
        .ok_or_else(|| eyre!("nothing has been launched yet"))?
        .branch_mut()
        .debugger;
    debugger.catch_up()?;
    Ok(debugger)
}

impl Adapter {
    pub fn new(finished: Sender<Message>) -> Self {
        Self {
            client: Client::default(),
            session: None,
            handles: Handles::default(),
            breakpoints: Breakpoints::default(),
            runner: Runner::new(finished),
            is_configured: false,
            stops_on_entry: false,
        }
    }

    /// Deals with `message`, and says whether the adapter goes on.
    pub fn take(&mut self, message: Message) -> bool {
        match message {
            Message::Closed => return false,
            Message::Malformed(cause) => {
                self.client.respond(&Request::default(), Err(eyre!(cause)))
            }
            Message::Finished(job, answer) => self.handles_after(|adapter| {
                adapter.runner.finish(
                    job,
                    answer,
                    launched(&mut adapter.session),
                    &adapter.breakpoints,
                    &mut adapter.client,
                )
            }),
            Message::Request(request) => {
                if let Some(outcome) = self
                    .handles_after(|adapter| adapter.answer(&request))
                    .transpose()
                {
                    self.client.respond(&request, outcome);
                }
                return request.command != "disconnect";
            }
        }
        true
    }

    /// Does `work`, and forgets the frames and the variables if that has moved the cursor.
    fn handles_after<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let cursor = |adapter: &Self| {
            adapter
                .session
                .as_ref()
                .map(|session| session.branch().debugger.cursor())
        };
        let (before, result) = (cursor(self), work(self));
        if cursor(self) != before {
            self.handles.forget();
        }
        result
    }

    fn launch(
        &mut self,
        Launch {
            program,
            args,
            cwd,
            stop_on_entry,
        }: Launch,
    ) -> Result<()> {
        if self.session.is_some() {
            bail!("a program has been launched already; disconnect, and start the adapter again");
        }
        if let Some(folder) = cwd {
            std::env::set_current_dir(&folder)
                .map_err(|cause| q7dbg::files::FileError::read(&folder, cause))?;
        }
        let Options { sources, run } = Options::try_parse_from(args)
            .map_err(|error| eyre!("args: {}", crate::answers::wrong_options(&error)))?;
        let (contents, inputs) = (
            program.as_deref().map(session::read).transpose()?,
            run.inputs(program.as_deref()),
        );
        let (subject, origin) = run.traced_subject(program, contents)?;
        let sources = sources.sources(&inputs, subject.is_from_trace())?;
        let start = q7dbg::search::Position::At(q7dbg::search::At::Event(Default::default()));
        let mut session = Session::open(subject, Some(origin), Some(start))?.with_sources(sources);
        session
            .remark
            .take()
            .into_iter()
            .for_each(|remark| self.client.say(remark));
        self.stops_on_entry = stop_on_entry == true || stop_on_entry == "true";
        self.breakpoints.settle(
            &mut session.branch_mut().debugger,
            &self.handles,
            &mut self.client,
        );
        self.session = Some(session);
        Ok(())
    }

    /// Gives the body of the response, or `None` if a job will respond.
    fn answer(&mut self, request: &Request) -> Result<Option<Value>> {
        let was_ready = self.is_configured && self.session.is_some();
        let mut body = Value::Null;
        match &*request.command {
            "initialize" => {
                let Initialize {
                    lines_start_at1,
                    columns_start_at1,
                } = request.arguments()?;
                [self.handles.first_line, self.handles.first_column] =
                    [lines_start_at1, columns_start_at1].map(|own| own.unwrap_or(true).into());
                self.client.event("initialized", Value::Null);
                body = capabilities();
            }
            "launch" => self.launch(request.arguments()?)?,
            "attach" => bail!("there is no process to attach to; launch a program or a trace"),
            "configurationDone" => self.is_configured = true,
            "disconnect" | "setExceptionBreakpoints" => {}
            "terminate" => self.client.event("terminated", Value::Null),
            "cancel" => {
                self.runner
                    .cancel(request, launched(&mut self.session), &mut self.client)?
            }
            "threads" => {
                let cores = launched(&mut self.session)
                    .map_or(0, |debugger| debugger.timeline().target().cores);
                let thread = |core| json!({"id": thread_of(core), "name": format!("core {core}")});
                body = json!({"threads": Value::from_iter(CoreId::first(cores).map(thread))});
            }
            "setBreakpoints"
            | "setFunctionBreakpoints"
            | "setDataBreakpoints"
            | "setInstructionBreakpoints" => {
                body = self.breakpoints.set(
                    request,
                    launched(&mut self.session).ok(),
                    &self.handles,
                )?
            }
            _ => return self.answer_about_the_run(request),
        }
        if !was_ready && self.is_configured && self.session.is_some() {
            self.runner
                .start(launched(&mut self.session)?, self.stops_on_entry);
        }
        Ok(Some(body))
    }

    fn answer_about_the_run(&mut self, request: &Request) -> Result<Option<Value>> {
        let Self {
            session,
            handles,
            runner,
            client,
            ..
        } = self;
        let debugger = launched(session);
        Ok(Some(match &*request.command {
            "continue" | "reverseContinue" | "next" | "stepIn" | "stepOut" | "stepBack" => {
                runner.go(request, debugger?, client)?
            }
            "pause" => runner.pause(debugger?, client),
            "exceptionInfo" => super::running::exception_info(debugger?)?,
            "stackTrace" => variables::stack(request.arguments()?, debugger?, handles)?,
            "scopes" => variables::scopes(request.arguments()?, debugger?, handles)?,
            "variables" => variables::list(request.arguments()?, debugger?, handles)?,
            "evaluate" => {
                let debugger = debugger?;
                match variables::evaluate(request.arguments()?, debugger, handles)? {
                    variables::Evaluated::Value(body) => body,
                    variables::Evaluated::Why(name, question) => {
                        runner.why(request, debugger, name, question);
                        return Ok(None);
                    }
                }
            }
            "source" => variables::source(request.arguments()?, debugger?, handles)?,
            "dataBreakpointInfo" => variables::watchable(request.arguments()?, debugger?, handles)?,
            "disassemble" => memory::disassemble(request.arguments()?, debugger?, handles)?,
            "readMemory" => memory::read(request.arguments()?, debugger?)?,
            other => bail!(
                "the request `{}` is not supported",
                q7dbg::text::name(other.as_bytes())
            ),
        }))
    }
}
