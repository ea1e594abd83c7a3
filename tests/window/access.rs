//! The window for those who use a screen reader, or read Chinese.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::common::{Workspace, photo};
use crate::desktop::{Desktop, Process};

#[test]
fn a_job_is_done_through_the_accessibility_tree_alone() {
    let space = Workspace::new();
    space.save("in.png", photo(40, 30));
    space.run("in.png -o expected.webp -n fast -s 4 --strength 0.6 --grain 3 --crop 25:30:0:0 -g cpu");
    let private = |program: &str| {
        let mut command = Command::new(program);
        command.env("XDG_RUNTIME_DIR", space.path(".cache")).env("GSETTINGS_BACKEND", "memory");
        command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("AT_SPI_BUS_ADDRESS");
        command
    };
    let mut bus = private("dbus-daemon");
    bus.args(["--session", "--print-address"]).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut bus = Process(bus.spawn().expect("dbus-daemon is installed"));
    let mut output = BufReader::new(bus.0.stdout.take().unwrap()).lines();
    let address = output.next().unwrap().unwrap();

    // With no list of controls to write, the window builds its tree only because a screen reader asks.
    let variables = [("DBUS_SESSION_BUS_ADDRESS", &*address), ("VKUPSCALE_CONTROLS", "")];
    let desktop = Desktop::open(&space, "in.png -g cpu", &variables);
    let steps = [
        "combo box|Model: auto",
        "toggle button|Model fast",
        "radio button|4×",
        "slider|Strength|60",
        "combo box|Format: Same as the original",
        "toggle button|WebP",
        "toggle button|Crop (R)",
        "spin button|Crop's width|25",
        "push button|Done",
        "push button|More options",
        "slider|Grain|3",
        "push button|Upscale",
        "label|Saved in_x4.webp",
    ];
    let mut reader = private("/usr/bin/python3");
    reader.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/window/screen_reader.py")).args(steps);
    let outcome = reader.env("DBUS_SESSION_BUS_ADDRESS", &address).output().unwrap();
    assert!(outcome.status.success(), "{}", String::from_utf8_lossy(&outcome.stderr));
    assert_eq!(space.read("in_x4.webp"), space.read("expected.webp"));
    desktop.quit("q");
}

#[test]
fn it_speaks_chinese_where_the_system_does() {
    let space = Workspace::new();
    space.save("in.png", photo(20, 16));
    let desktop = Desktop::open(&space, "in.png -g cpu", &[("LANGUAGE", ""), ("LC_ALL", "zh_CN.UTF-8")]);
    desktop.find("20 × 16  →  60 × 48 像素");
    desktop.click("放大");
    desktop.find("已保存 in_x3.png");
    desktop.quit("q");
}
