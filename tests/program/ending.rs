//! Ending while a driver may still be at work. Its exit handlers would free what its threads use, which
//! crashes only now and then; so these tests ask glibc whether the handlers ran.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::common::{Workspace, device, expect, photo};

/// What glibc prints, under `LD_DEBUG=files`, as it runs a library's exit handlers.
const HANDLERS_RAN: &str = "calling fini";

#[test]
fn a_hung_device_ends_the_program_without_exit_handlers() {
    let space = Workspace::new();
    space.save("in.png", photo(16, 12));
    let mut command = space.command(&format!("in.png --variant packed -g {}", device()));
    command.env("LD_DEBUG", "files");

    let log = expect(3, command.env("VKUPSCALE_FAULT", "timeout=1")).stderr;
    let (_, afterwards) = log.split_once("stopped responding").unwrap();
    assert!(!afterwards.contains(HANDLERS_RAN), "{afterwards}");

    let log = expect(0, command.env_remove("VKUPSCALE_FAULT")).stderr;
    let (_, afterwards) = log.rsplit_once("in_x3.png").unwrap();
    assert!(afterwards.contains(HANDLERS_RAN), "an ordinary run has them: {afterwards}");
}

#[test]
fn an_interrupt_that_cannot_wait_ends_the_program_without_exit_handlers() {
    let space = Workspace::new();
    space.save("in.png", photo(16, 12));
    let mut process = space.process("- -o out.png -g cpu");
    let mut child =
        process.env("LD_DEBUG", "files").stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // More than a pipe holds, so the program is reading by the time that this returns.
    let mut stalled = child.stdin.take().unwrap();
    stalled.write_all(&[space.read("in.png"), vec![0; 2 << 20]].concat()).unwrap();
    Command::new("sh").arg("-c").arg(format!("kill -INT {}", child.id())).status().unwrap();

    let output = child.wait_with_output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(130), "{log}");
    assert!(!log.contains(HANDLERS_RAN), "{log}");
}
