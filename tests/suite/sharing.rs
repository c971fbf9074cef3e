//! Pages and handouts for someone who has no q7dbg.

use crate::common::*;

const LESSON: &str = r#"
title = "A <b>title</b>"
file = "sample:tiny"

[[step]]
title = "</h2><script>document.title = 'run'</script>"
at = "splice reloc:4"
panes = ["hex"]
highlight = ["data-scratch@pointer:4"]
text = """
Two things, <img src=x onerror="document.title = 'run'">:
- the first,
  which goes on
- the second
"""
ask = "Which?"
answer = "hidden"

[[step]]
title = "Second"
at = "header"
text = "The end."
"#;

#[test]
fn a_handout_keeps_bullets_and_highlights_and_hides_its_answers() {
    let words = [
        "&lt;img",
        "\n\n- the first, which goes on\n- the second\n\n",
        "^^ ^^ ^^ ^^\n",
        "<details>\n<summary>Answer</summary>\n\n**Answer:** hidden.",
    ];
    Shell::new()
        .write("a.toml", LESSON)
        .run("q7dbg tour a.toml --print")
        .expect(0, &words);
}

#[test]
fn a_page_loads_nothing_and_its_names_stay_text() {
    let shell = Shell::new();
    shell
        .write("a.toml", LESSON)
        .run("q7dbg tour a.toml --html a.toml")
        .expect(2, &["is an input"]);
    shell
        .run("q7dbg tour a.toml --html a.html")
        .expect(0, &["2 steps"]);
    shell
        .run("q7dbg export sample:devices -o b.html")
        .expect(1, &["1 error"]);
    let [lesson, run] =
        ["a.html", "b.html"].map(|name| String::from_utf8(shell.read(name)).unwrap());
    for page in [&lesson, &run] {
        assert_eq!(page.matches("<script").count(), 1);
        assert!(
            ["://", "<img", "<link", "<b>", "url("]
                .iter()
                .all(|outside| !page.contains(outside))
        );
    }
    assert!(
        lesson.contains("<ul><li>the first, which goes on</li>") && lesson.contains("<details>")
    );
    assert!(
        run.contains("<h2>1. The outcome</h2>")
            && run.contains("<h2>2. The fault at event 487</h2>")
    );
}

#[test]
#[ignore = "needs chromium"]
fn a_browser_goes_between_the_steps_and_the_themes() {
    const USER: &str = r#"<script>
        const visible = (what) => [...document.querySelectorAll(what)].filter((own) => own.checkVisibility());
        const look = () => visible("h2").map((own) => own.textContent.slice(0, 9)) + " " + visible("svg").map((own) => own.classList[0]);
        const press = (key) => (dispatchEvent(new KeyboardEvent("keydown", { key })), look());
        const seen = [document.title, visible("details p").length, look(), press("ArrowRight"), press("ArrowRight"), press("ArrowLeft")];
        document.getElementById("theme").click();
        document.body.textContent = [...seen, look()].join("|");
    </script>"#;
    let shell = Shell::new();
    shell
        .write("a.toml", LESSON)
        .write("user", USER)
        .run("q7dbg tour a.toml --html a.html && cat user >> a.html")
        .expect(0, &[]);
    let browser = "chromium --headless --no-sandbox --disable-gpu --disable-background-networking --disable-component-update --user-data-dir=profile --dump-dom";
    let seen = "A &lt;b&gt;title&lt;/b&gt;|0|1. &lt;/h2&gt;&lt; light|2. Second light|2. Second light|1. &lt;/h2&gt;&lt; light|1. &lt;/h2&gt;&lt; dark";
    shell
        .run(&format!("{browser} \"file://$PWD/a.html\""))
        .expect(0, &[seen]);
}
