//! Turns start at login on and off.

use std::fs;
use std::path::PathBuf;

use super::manager::{self, Login, Manager};
use super::state::State;
use super::{Service, file, install};
use crate::{Error, Result, cannot};

#[derive(Debug, serde::Serialize)]
pub struct LoginStatus {
    pub state: Login,
    pub manager: Option<&'static str>,
    pub file: Option<PathBuf>,
}

impl Service<'_> {
    /// Neither starts nor stops the watcher. `may_take_over` lets it replace the idle service of another `HANSARD_HOME`.
    pub fn set_login(&self, wanted: bool, may_take_over: bool) -> Result<LoginStatus> {
        let before = self.state();
        let after = if wanted { self.moved_here(&before) } else { before.clone() };
        let manager = manager::find(&after);
        let is_free = |manager: &dyn Manager| {
            Ok::<_, Error>(
                !manager.serves_another_home(&file(&after)?) || wanted && may_take_over && !manager.is_active(),
            )
        };
        match manager.as_deref() {
            Some(manager) if is_free(manager)? && (wanted || manager.login_file().exists()) => {
                let login_file = wanted.then(|| manager.login_file());
                let (_lock, state) =
                    self.change(|state| *state = State { login: Some(wanted), login_file, ..after.clone() })?;
                if wanted && manager.login().is_ok_and(|login| login == Login::Blocked) {
                    manager.unblock().map_err(cannot("allow start at login"))?;
                }
                install(manager, &state)?;
            }
            _ if !wanted && before.login == Some(true) => {
                // Over SSH no manager answers, and it would start the watcher at the next login all the same.
                if let Some(file) = before.login_file.filter(|file| manager.is_none() && file.exists()) {
                    fs::remove_file(file).map_err(cannot("remove the login item"))?;
                }
                self.change(|state| (state.login, state.login_file) = (Some(false), None))?;
            }
            _ => {}
        }
        self.login()
    }

    pub fn login(&self) -> Result<LoginStatus> {
        let state = self.state();
        let Some(manager) = manager::find(&state) else {
            return Ok(LoginStatus { state: Login::Unavailable, manager: None, file: None });
        };
        let login = match manager.login().map_err(cannot("ask the service manager"))? {
            _ if manager.serves_another_home(&file(&state)?) => Login::Taken,
            Login::Off if state.login == Some(true) => Login::Lost,
            login => login,
        };
        Ok(LoginStatus { state: login, manager: Some(manager.name()), file: Some(manager.login_file()) })
    }
}
