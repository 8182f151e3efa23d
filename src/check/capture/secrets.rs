//! The recorded environment holds nothing that looks like a secret.

use crate::check::{Builtin, Check, Finding, Subject};
use crate::error::Result;
use crate::trace::Want;
use crate::units::listed;

pub(crate) const BUILTIN: Builtin = Builtin {
    id: "secrets",
    is_default: true,
    on_dispatches: false,
    about: "Warns if the environment that a rocpd file stores has variables that look like secrets. It shows \
            their names, never their values.",
    settings: &[],
    build: |_| Ok(Box::new(Secrets)),
};

struct Secrets;

impl Check for Secrets {
    fn want(&self) -> Want {
        Want::NOTHING
    }

    fn judge(&self, subject: &Subject) -> Result<Finding> {
        let names = &subject.process.secret_variables;
        let has_environment = subject.process.xnack.is_some();
        Ok(if !names.is_empty() {
            Finding::warn(format!("the stored environment may hold secrets: {}", listed(names, 10)))
                .advice("Before you share the file, make a clean copy with `rocvet scrub`.")
                .figure("variables", names.clone())
        } else if has_environment {
            Finding::pass("no stored environment variable looks like a secret")
        } else {
            Finding::skip("the capture stores no environment")
        })
    }
}
