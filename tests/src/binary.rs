//! Finds the `hansard` binary: `$HANSARD_BIN`, or else a fresh build in the target folder of the running program.
//!
//! Cargo builds a package's binary only for that package's own tests, so whatever lies there may be stale.

use std::env;
use std::ffi::OsStr;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// The binary in the profile of the running test.
pub fn for_tests() -> &'static Path {
    static BINARY: LazyLock<PathBuf> = LazyLock::new(|| {
        // Naming the workspace and a test makes cargo pick the features that `cargo test --workspace` picked, those
        // of dev-dependencies included. Any other selection would compile the dependencies a second time.
        chosen().unwrap_or_else(|| build(&profile_folder(), &["--workspace", "--bin", "hansard", "--test", "e2e"]))
    });
    &BINARY
}

/// The binary as a user builds it.
pub fn release() -> PathBuf {
    chosen().unwrap_or_else(|| build(&profile_folder().with_file_name("release"), &["--package", "hansard"]))
}

fn chosen() -> Option<PathBuf> {
    env::var_os("HANSARD_BIN").map(|path| path::absolute(path).expect("HANSARD_BIN is a path"))
}

/// Such as `target/debug`. Tests run from its `deps` folder.
fn profile_folder() -> PathBuf {
    let mut folder = env::current_exe().expect("the running program has a path");
    folder.pop();
    if folder.ends_with("deps") {
        folder.pop();
    }
    folder
}

fn build(profile_folder: &Path, selection: &[&str]) -> PathBuf {
    let name = profile_folder.file_name().expect("a profile folder has a name");
    let profile = if name == "debug" { OsStr::new("dev") } else { name };

    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR")).arg("build").args(selection).arg("--profile").arg(profile);
    cargo.arg("--target-dir").arg(profile_folder.parent().expect("a profile folder lies in a target folder"));
    // Cargo set these for us. A build script that watches one of them would see a change and run again.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            cargo.env_remove(name);
        }
    }

    let output = cargo.output().expect("cargo starts");
    assert!(output.status.success(), "{cargo:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    profile_folder.join("hansard")
}
