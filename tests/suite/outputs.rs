//! Whatever `-o` names, nothing that was there is lost.
use crate::common::*;
use std::os::unix::fs::PermissionsExt;

const PRELINK: &str = "q7dbg prelink sample:tiny -o";

#[test]
fn standard_output_and_descriptors_are_added_to() {
    let shell = Shell::new();
    shell.run(&format!("{PRELINK} image")).expect(0, &[]);
    let expected = [&b"before\n"[..], &shell.read("image"), b"after\n"].concat();
    shell
        .run(&format!(
            "{{ echo before; {PRELINK} /dev/stdout; echo after; }} > one"
        ))
        .expect(0, &[]);
    shell
        .run(&format!(
            "echo before > two; {PRELINK} /dev/fd/3 3>>two; echo after >> two"
        ))
        .expect(0, &[]);
    assert!(shell.read("one") == expected && shell.read("two") == expected);
    shell
        .run(&format!("{PRELINK} - > three && test ! -e ./-"))
        .expect(0, &[]);
    assert!(shell.read("three") == shell.read("image"));
}

#[test]
fn links_read_only_files_and_long_names() {
    let shell = Shell::new();
    shell
        .run(&format!(
            "{PRELINK} plain; ln -s target link; {PRELINK} link; test -L link"
        ))
        .expect(0, &[]);
    let mode = |name| shell.path(name).metadata().unwrap().permissions().mode();
    assert_eq!(
        (shell.read("target"), mode("target")),
        (shell.read("plain"), mode("plain"))
    );

    shell
        .run(&format!("echo mine > kept; chmod 444 kept; {PRELINK} kept"))
        .expect(2, &["read-only"]);
    assert_eq!(shell.read("kept"), b"mine\n");
    let long = "n".repeat(255);
    shell
        .run(&format!("{PRELINK} {long} && {PRELINK} {long}"))
        .expect(0, &[]);
    assert_eq!(shell.files(), ["kept", "link", &long, "plain", "target"]);
}
