//! Walkthroughs, explanations, themes and the config file.

use super::*;
use crate::tui::guide;
use crate::tui::tour::QuizStage;

#[test]
fn every_walkthrough_plays_to_its_end() {
    for (name, _) in tour::BUILT_IN {
        let mut screen = Screen::of(
            guide::start(Tour::load(Path::new(name)).unwrap()).unwrap(),
            NARROW,
        );
        for position in 0..screen.session().tour.as_ref().unwrap().steps.len() {
            let step = &screen.session().tour.as_ref().unwrap().steps[position];
            let opening = step.text.split(' ').take(4).collect::<Vec<_>>().join(" ");
            let question = step.question.as_ref().map(|question| match &question.goal {
                Goal::Predict(answer) => (false, answer.clone()),
                Goal::Find(wanted) => (true, wanted.to_string()),
            });
            // The step must fit the smallest screen, and exploring must not lose it.
            screen.shows(&opening).press("T end T").shows(&opening);
            if let Some((is_find, answer)) = question {
                if is_find {
                    screen
                        .press("enter")
                        .shows("Not this one")
                        .enter(&format!(":find {answer}"))
                        .press("enter")
                } else {
                    screen
                        .enter("wrong")
                        .shows("It is not wrong")
                        .enter(&answer.to_uppercase())
                };
                assert_eq!(
                    screen.shows("Right").session().tour.as_ref().unwrap().stage,
                    QuizStage::Right,
                    "{name}, step {position}"
                );
            }
            screen.press("enter");
        }
        screen.shows("That is the end");
    }
}

#[test]
fn everything_has_an_explanation_with_a_grade() {
    let names = Kind::VARIANTS
        .iter()
        .map(Kind::to_string)
        .chain(FindingCode::VARIANTS.iter().map(FindingCode::to_string));
    for word in names.chain(glossary::terms().iter().flat_map(|term| term.see.clone())) {
        assert!(glossary::find(&word).is_some(), "{word}");
    }
    let mut screen = Screen::open(POOL, NARROW);
    screen
        .press("e")
        .shows("poison (reported)")
        .press("esc")
        .enter("/reg:ps")
        .press("e")
        .shows("STACK = 4")
        .press("esc");
    screen.enter(":explain FLIX").shows("bundle (checked)");
}

#[test]
fn themes_switch_and_ascii_covers_every_drawing() {
    let mut screen = Screen::open(POOL, WIDE);
    let looks: Vec<_> = theme::BUILT_IN
        .iter()
        .map(|_| screen.press("t esc").buffer())
        .collect();
    assert!(
        looks
            .iter()
            .enumerate()
            .all(|(number, look)| !looks[..number].contains(look))
    );
    assert!(
        looks[3]
            .content
            .iter()
            .all(|cell| cell.fg == ratatui::style::Color::Reset
                && cell.bg == ratatui::style::Color::Reset)
    );
    for kind in Kind::VARIANTS {
        let text = screen.enter(&format!("/{kind}")).text();
        assert_eq!(
            text.chars()
                .filter(|&c| c != '?' && theme::ascii_for(c) == '?')
                .collect::<String>(),
            "",
            "{kind}"
        );
    }
}

#[test]
fn keys_can_be_rebound() {
    let folder = tempfile::tempdir().unwrap();
    let load = |config: &str| {
        std::fs::write(folder.path().join("config.toml"), config).unwrap();
        Settings::from(
            Some(&folder.path().join("config.toml")),
            &LookArgs::default(),
            false,
        )
        .map_err(|error| error.to_string())
    };
    std::fs::write(
        folder.path().join("mine.toml"),
        "poison = \"Bold #ff0000 on 17\"",
    )
    .unwrap();
    let mut screen = Screen::open("sample:tiny", NARROW);
    screen.app.settings =
        load("theme = \"mine.toml\"\n[keys]\nstep = [\"w\", \"Ctrl-N\"]").unwrap();
    screen
        .press("w ctrl-n l")
        .is_at("validate", 0)
        .press("?")
        .enter("/forward")
        .shows("w  Ctrl-N");
    assert_eq!(
        screen.app.settings.theme.style(theme::Ink::Poison).bg,
        Some(ratatui::style::Color::Indexed(17))
    );
    assert!(
        load("[keys]\nstep = \"x\"\nwhy = \"x\"")
            .err()
            .unwrap()
            .contains("both step and why")
    );
    assert!(
        load("[keys]\nstep = \"hyper-x\"")
            .err()
            .unwrap()
            .contains("is no key")
    );
}

#[test]
fn the_manual_lists_every_action_with_its_keys() {
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/session.md")).unwrap();
    let keymap = settings().keymap;
    for entry in TABLE {
        let keys: Vec<_> = keymap
            .keys(entry.action)
            .map(|key| format!("`{key}`"))
            .collect();
        let row = format!(
            "| {} | {} | `{}` |",
            keys.join(" "),
            entry.help,
            entry.action
        );
        assert!(
            keys.len() == entry.keys.split(' ').count() && manual.contains(&row),
            "{row}"
        );
    }
}

#[test]
fn a_walkthrough_keeps_the_bookmarks_and_breakpoints_of_each_run() {
    let source = "title = 'Two runs'\nfile = 'sample:tiny'\n\
        [[step]]\ntitle = 'One'\nat = 'poison'\ntext = 'Here.'\n\
        [[step]]\ntitle = 'Two'\nat = 'poison'\ntext = 'There.'\nfile = 'sample:pool'\n";
    let mut screen = Screen::of(
        guide::start(Tour::parse("two", source, Path::new("")).unwrap()).unwrap(),
        WIDE,
    );
    let marks = |screen: &mut Screen| {
        let marks = &screen.session().debugger().marks;
        [marks.bookmarks.len(), marks.breakpoints.len()]
    };
    screen
        .enter(":bookmark mine")
        .enter(":break poison")
        .press("enter")
        .shows("There.");
    assert_eq!(marks(&mut screen), [0, 0]);
    screen
        .press("q")
        .shows("bookmarks at step 1 are not saved")
        .press("backspace")
        .shows("Here.");
    assert_eq!(marks(&mut screen), [1, 1]);

    let folder = tempfile::tempdir().unwrap();
    screen
        .enter(&format!(
            ":save {}",
            folder.path().join("mine.q7t").display()
        ))
        .press("T T enter");
    assert!(screen.shows("There.").press("q").app.has_quit());
}

fn touring(name: &str, steps: usize) -> Screen {
    let mut session = guide::start(Tour::load(Path::new(name)).unwrap()).unwrap();
    guide::enter_step(&mut session, steps).unwrap();
    Screen::of(session, NARROW)
}

#[test]
fn typing_an_answer_presses_no_key() {
    let mut screen = touring("windows", 1);
    screen
        .press("d a t a")
        .shows("your answer: data")
        .press("enter")
        .shows("Right: data.");
    touring("windows", 1)
        .press("enter")
        .enter("data")
        .shows("Right: data.");
    touring("windows", 1).press("esc e").shows("(reported)");
    assert!(touring("windows", 1).press("q").app.has_quit());
}

#[test]
fn a_step_shows_what_it_speaks_of() {
    touring("basics", 3).shows("▸ call");
    touring("interrupt", 5).shows("▸ vector");
    let mut screen = touring("windows", 2);
    let asked = screen.session().debugger().cursor();
    screen
        .press("enter enter")
        .shows("Here it is")
        .shows("→ code");
    assert!(screen.session().debugger().cursor() > asked);
    screen.press("left").shows("site 0x20");
}

#[test]
fn the_keys_that_a_step_names_lead_to_its_answer() {
    touring("hang", 0).press("! enter enter").shows("Right");
    touring("hang", 1).enter("core 5").shows("Right");
    touring("bundles", 2).shows("›1801f");
    touring("hang", 2).press(", enter").shows("Right");
    touring("hang", 3).press("S enter").shows("Right");
    touring("repair", 0).press("U enter").shows("Right");
    touring("repair", 1).press("tab , enter").shows("Right");
    touring("claim", 4).press(", enter").shows("Right");
    touring("bundles", 1).press("e").shows("inferred");
    touring("repair", 3)
        .enter(":set devices[1].handler=on_request")
        .shows("branch 2")
        .shows("0 errors");
}
