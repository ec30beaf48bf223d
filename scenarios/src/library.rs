//! The scenarios that are built into the binary.

use include_dir::{Dir, include_dir};

static LIBRARY: Dir = include_dir!("$CARGO_MANIFEST_DIR/library");

/// A bundled scenario.
#[derive(Clone, Debug)]
pub struct Story {
    /// Its name, such as `two-host/failover`.
    pub name: String,
    /// Its file.
    pub text: &'static str,
}

impl Story {
    /// The name of its protocol.
    pub fn protocol(&self) -> String {
        crate::document::protocol_of(self.text).unwrap_or_default()
    }

    /// What it shows: the first line of its opening comment.
    pub fn summary(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches('/').trim()
    }
}

/// Every bundled scenario, by name.
pub fn all() -> impl Iterator<Item = Story> {
    LIBRARY.dirs().flat_map(Dir::files).filter_map(|file| {
        let name = file.path().to_str()?.strip_suffix(".ron")?.replace('\\', "/");
        Some(Story { name, text: file.contents_utf8()? })
    })
}
