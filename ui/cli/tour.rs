use super::session::require_terminal;
use super::{Exit, Out};
use crate::tui::tour::{self, Tour};
use crate::tui::{self, App, LookArgs, Settings, guide};
use color_eyre::eyre::Result;
use q7dbg::session::RunArgs;
use std::io::Write;
use std::path::PathBuf;

/// Follow a walkthrough
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  q7dbg tour --list\n  q7dbg tour basics\n  q7dbg tour splices \
                  --print > splices.md\n  q7dbg tour race --html race.html"
)]
pub struct Args {
    /// A built-in walkthrough's name, or your own file
    #[arg(value_name = "NAME|FILE")]
    name: Option<PathBuf>,
    /// List the built-in ones
    #[arg(long, conflicts_with_all = ["name", "print"])]
    list: bool,
    /// Print it as Markdown, with the screens' drawings. Without a name, all of them
    #[arg(long)]
    print: bool,
    /// Write it as one web page, with the screens
    #[arg(long, value_name = "FILE", requires = "name", conflicts_with = "print", value_parser = super::args::output_path())]
    html: Option<PathBuf>,
    #[command(flatten)]
    look: LookArgs,
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        if self.list {
            tour::catalogue()?
                .iter()
                .try_for_each(|entry| writeln!(out, "{:10} {}", entry.name, entry.title))?;
            return Ok(Exit::Fine);
        }
        if let (Some(name), Some(path)) = (&self.name, &self.html) {
            let tour = Tour::load(name)?;
            let (steps, recipe) = (
                q7dbg::text::counted(tour.steps.len() as u64, "step"),
                tour.runs[0].recipe(),
            );
            let output = q7dbg::session::output::create(path, &tour.inputs, recipe, &tour.sources)?;
            output.fill(tui::handout::html(tour)?.as_bytes())?;
            crate::streams::note(format_args!(
                "wrote {}, a page of {steps}",
                q7dbg::text::path(path)
            ));
            return Ok(Exit::Fine);
        }
        if self.print {
            for name in self.name.map_or_else(
                || tour::BUILT_IN.iter().map(|(name, _)| name.into()).collect(),
                |name| vec![name],
            ) {
                write!(
                    out,
                    "{}",
                    tui::handout::markdown(Tour::load(&name)?, self.look.ascii)?
                )?;
            }
            return Ok(Exit::Fine);
        }
        let settings = Settings::load(&self.look)?;
        let app = match &self.name {
            Some(name) => App::with_session(settings, guide::start(Tour::load(name)?)?),
            None => App::with_menu(settings, tui::Menu::main(RunArgs::default())),
        };
        require_terminal("  q7dbg tour --list\n  q7dbg tour NAME --print")?;
        Ok(tui::run(app)?.map_or(Exit::Fine, Exit::Signal))
    }
}
