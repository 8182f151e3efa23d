//! What `rocvet check --list` shows.

use serde::Serialize;

use super::builtins::BUILTINS;
use super::definition::Builtin;
use super::plan::COMMON_KEYS;

#[derive(Serialize)]
pub(crate) struct Setting {
    pub key: &'static str,
    pub about: &'static str,
}

#[derive(Serialize)]
pub(crate) struct Listed {
    pub id: &'static str,
    pub default: bool,
    pub about: &'static str,
    pub settings: Vec<Setting>,
}

#[derive(Serialize)]
pub(crate) struct Listing {
    pub checks: Vec<Listed>,
    pub common_settings: Vec<Setting>,
}

const KERNEL: (&str, &str) = ("kernel", "a regex; only the kernels whose name matches are judged");

fn settings<'a>(keys: impl IntoIterator<Item = &'a (&'static str, &'static str)>) -> Vec<Setting> {
    keys.into_iter().map(|&(key, about)| Setting { key, about }).collect()
}

impl Listing {
    pub fn of_builtins() -> Self {
        let listed = |builtin: &&Builtin| Listed {
            id: builtin.id,
            default: builtin.is_default,
            about: builtin.about,
            settings: settings(builtin.settings.iter().chain(builtin.on_dispatches.then_some(&KERNEL))),
        };
        Self { checks: BUILTINS.iter().map(listed).collect(), common_settings: settings(&COMMON_KEYS) }
    }
}
