//! Stamps the binary with the commit and the time that it was built from, and sets how it is linked.

use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

fn main() {
    // Named outright, or git would answer for any repository that a package is unpacked in.
    let head = Command::new("git").args(["--git-dir=.git", "rev-parse", "HEAD"]).output().ok();
    let sha = head.filter(|output| output.status.success()).map(|output| output.stdout);
    let sha = String::from_utf8_lossy(sha.as_deref().unwrap_or(b"unknown"));
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let seconds = std::env::var("SOURCE_DATE_EPOCH").unwrap_or_else(|_| now.to_string());
    println!("cargo::rustc-env=RELAY_BUILD_SHA={}", sha.trim());
    println!("cargo::rustc-env=RELAY_BUILD_SECONDS={seconds}");
    println!("cargo::rustc-env=RELAY_BUILD_TARGET={}", std::env::var("TARGET").unwrap_or_default());
    if is_a_debug_build_for_glibc() {
        // The tests start it many thousands of times, and relocating it is half the cost of a start.
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    for folder in ["src", "sql", "flows", "scaffold"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}

fn is_a_debug_build_for_glibc() -> bool {
    let profile = std::env::var("PROFILE").unwrap_or_default();
    let target = std::env::var("TARGET").unwrap_or_default();
    profile == "debug" && target.ends_with("-linux-gnu")
}
