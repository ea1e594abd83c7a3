//! Nothing that is written has more readers than its input.

use crate::common::{Workspace, photo};

#[test]
fn results_and_their_folders_are_as_private_as_their_inputs() {
    let space = Workspace::new();
    let modes =
        [("in/open.png", 0o644), ("in/own.png", 0o600), ("in/group.png", 0o440), ("in/hidden/a.png", 0o644)];
    for (name, mode) in modes {
        space.save(name, photo(4, 4));
        space.set_mode(name, mode);
    }
    space.set_mode("in/hidden", 0o700);
    space.run("in -r -o out");
    let usual = space.mode("in") & 0o666;
    let found = ["out/open.png", "out/own.png", "out/group.png", "out/hidden"].map(|name| space.mode(name));
    assert_eq!(found, [usual, 0o600, 0o640, 0o700]);

    // A folder or a file that is there already must not widen them.
    space.set_mode("out/hidden", 0o755);
    space.set_mode("out/own.png", 0o666);
    space.run("in -r -o out --overwrite");
    assert_eq!(["out/hidden/a.png", "out/own.png"].map(|name| space.mode(name)), [0o600; 2]);
    space.run("in/hidden -o book.cbz");
    space.run("in/own.png -o %d.png");
    assert_eq!(["book.cbz", "1.png"].map(|name| space.mode(name)), [0o600; 2]);
}

#[test]
fn a_write_protected_output_is_refused() {
    let space = Workspace::new();
    space.save("in.png", photo(4, 4));
    space.write("in_x3.png", "precious");
    space.set_mode("in_x3.png", 0o444);
    for arguments in ["in.png -o in_x3.png", "in.png --overwrite"] {
        space.fail(1, arguments).says("in_x3.png: it is write-protected");
    }
    assert_eq!(space.read("in_x3.png"), b"precious");
}

#[test]
fn a_partial_file_is_private_too() {
    let space = Workspace::new();
    space.write("out.y4m", "old");
    space.set_mode("out.y4m", 0o600);
    let mut child = space.process("- -o out.y4m").stdin(std::process::Stdio::piped()).spawn().unwrap();
    std::io::Write::write_all(child.stdin.as_mut().unwrap(), b"YUV4MPEG2 W2 H2 Cmono\nFRAME\n1234").unwrap();
    let partial = loop {
        assert!(child.try_wait().unwrap().is_none());
        if let Some(name) = space.files().into_iter().find(|name| name.ends_with(".partial")) {
            break name;
        }
    };
    assert_eq!(space.mode(&partial), 0o600);
    assert!(child.wait().unwrap().success());
}
