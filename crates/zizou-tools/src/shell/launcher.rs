//! Gets a command ready to start: its limits, its environment and its own temporary files.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tempfile::TempDir;

use super::allow_list::AllowList;
use super::capture::Capture;
use super::censor::Censor;
use super::environment::Environment;
use super::git;
use super::limits::Limits;
use super::own_folder::OwnFolder;
use super::process::{Leftovers, Process, detached};
use super::proxy::Proxy;
use super::sandbox::{self, Sandbox};
use super::survey::Survey;
use crate::Confinement;
use crate::rules::FileUse;
use crate::territory::Territory;

const NO_SANDBOX: &str = "this system has no sandbox, so commands have all of your rights and the whole network";
const NO_MASKS: &str = "this system has no sandbox, so a deny rule stops a command only if the command names the file";

/// What a session's commands share. Each part is made when it is first needed.
#[derive(Debug)]
pub(super) struct Launcher {
    pub(super) territory: Arc<Territory>,
    pub(super) hosts: Arc<AllowList>,
    sandbox: OnceLock<Option<Box<dyn Sandbox>>>,
    scratch: OnceLock<Option<TempDir>>,
    limits: Mutex<BTreeMap<Confinement, Arc<Limits>>>,
    git: OnceLock<git::UserSettings>,
    proxy: Mutex<Option<Proxy>>,
}

/// One command's terms.
pub(super) struct Launch {
    /// `None` if there is nothing to enforce.
    limits: Option<Limits>,
    environment: Environment,
    /// Holds its stand-ins, and all that a read-only command can write.
    own_folder: Option<Arc<OwnFolder>>,
    /// Whether anything that git's history may hold is kept from it.
    pub(super) withholds_files: bool,
    /// What this system cannot enforce of them.
    pub(super) gaps: Vec<&'static str>,
    /// The names of the files and folders that are kept from it on purpose.
    pub(super) masked_names: Vec<String>,
}

impl Launcher {
    pub(super) fn new(territory: Territory) -> Self {
        Self {
            hosts: Arc::new(AllowList::new(&territory.around)),
            territory: Arc::new(territory),
            sandbox: OnceLock::new(),
            scratch: OnceLock::new(),
            limits: Mutex::default(),
            git: OnceLock::new(),
            proxy: Mutex::default(),
        }
    }

    /// As on a system with this sandbox, or with none.
    #[cfg(test)]
    pub(super) fn with_sandbox(self, sandbox: Option<Box<dyn Sandbox>>) -> Self {
        Self { sandbox: sandbox.into(), ..self }
    }

    pub(super) fn sandbox(&self) -> Option<&dyn Sandbox> {
        self.sandbox.get_or_init(sandbox::of_this_system).as_deref()
    }

    /// Whether `path` is in the session's own temporary folder.
    pub(super) fn is_scratch(&self, path: &Path) -> bool {
        self.scratch.get().and_then(Option::as_ref).is_some_and(|scratch| path.starts_with(scratch.path()))
    }

    pub(super) fn scratch(&self) -> io::Result<&Path> {
        let make = || TempDir::with_prefix_in("zizou-", std::env::temp_dir().canonicalize().ok()?).ok();
        let scratch = self.scratch.get_or_init(make).as_ref().map(TempDir::path);
        scratch.ok_or_else(|| io::Error::other("no temporary folder can be made; set TMPDIR to a writable folder"))
    }

    pub(super) fn session_limits(&self, confinement: Confinement) -> io::Result<Arc<Limits>> {
        let scratch = self.scratch()?;
        let mut known = self.limits.lock();
        let make = || Arc::new(Limits::new(confinement, &self.territory, scratch));
        Ok(Arc::clone(known.entry(confinement).or_insert_with(make)))
    }

    /// It may walk the whole repository, so it blocks.
    pub(super) fn prepare(&self, confinement: Confinement) -> io::Result<Launch> {
        let Territory { root, around, denied, .. } = &*self.territory;
        let environment = Environment::new(&around.variables, root, confinement);
        let withholds_files = confinement == Confinement::ReadOnly || denied.about(FileUse::Read).next().is_some();
        let mut launch = Launch {
            limits: None,
            environment,
            own_folder: None,
            withholds_files,
            gaps: Vec::new(),
            masked_names: Vec::new(),
        };
        if confinement == Confinement::Unconfined && denied.about(FileUse::Write).next().is_none() {
            return Ok(launch);
        }
        let mut limits = Limits::clone(&*self.session_limits(confinement)?);
        // A command may have emptied the temporary folder.
        fs::create_dir_all(self.scratch()?)?;
        let own_folder = OwnFolder::create_in(self.scratch()?)?;
        if confinement == Confinement::ReadOnly {
            limits.temporary = own_folder.path().join("tmp");
            fs::create_dir(&limits.temporary)?;
            limits.writable.push(limits.temporary.clone());
        }
        if confinement != Confinement::Unconfined {
            launch.environment.set("TMPDIR", &limits.temporary);
        }
        match self.sandbox() {
            Some(sandbox) => {
                let survey = Survey::take(&self.territory, confinement)?;
                limits.masks = survey.masks(own_folder.path(), confinement)?;
                let names = survey.unreadable.iter().filter_map(|path| path.file_name());
                launch.masked_names = names.map(|name| name.to_string_lossy().into_owned()).collect();
                limits.frozen.extend(survey.unwritable);
                if confinement == Confinement::Registries {
                    limits.proxy_port = Some(self.use_proxy(sandbox, &mut launch.environment)?);
                }
                launch.gaps = sandbox.gaps(&limits);
            }
            None if confinement == Confinement::Unconfined => launch.gaps.push(NO_MASKS),
            // Only the commands that are harmless anyway get here.
            None if confinement == Confinement::ReadOnly => {}
            None => launch.gaps.push(NO_SANDBOX),
        }
        if withholds_files {
            self.instruct_git(own_folder.path(), &mut limits, &mut launch.environment)?;
        }
        Ok(Launch { limits: Some(limits), own_folder: Some(Arc::new(own_folder)), ..launch })
    }

    fn use_proxy(&self, sandbox: &dyn Sandbox, environment: &mut Environment) -> io::Result<u16> {
        let mut running = self.proxy.lock();
        let proxy = match running.take() {
            Some(proxy) => running.insert(proxy),
            None => running.insert(Proxy::start(sandbox.listen()?, Arc::clone(&self.hosts))?),
        };
        environment.use_proxy(proxy.port, &self.hosts.direct());
        Ok(proxy.port)
    }

    fn instruct_git(&self, own_folder: &Path, limits: &mut Limits, environment: &mut Environment) -> io::Result<()> {
        let user = self.git.get_or_init(|| git::UserSettings::read(&self.territory));
        let hiding = git::hiding_attributes(&self.territory, limits);
        let attributes = own_folder.join("attributes");
        fs::write(&attributes, user.attributes_with(&hiding))?;
        if limits.confinement == Confinement::ReadOnly {
            environment.add_git_settings(&user.values);
            limits.readable.extend(user.ignore_file.clone());
        }
        environment.add_git_settings(&git::settings(&attributes, limits));
        if limits.confinement == Confinement::ReadOnly && self.sandbox().is_some_and(Sandbox::shows_stand_ins) {
            limits.masks.extend(git::mask_for_info(&self.territory, &hiding, own_folder.join("info"))?);
        }
        Ok(())
    }

    pub(super) fn start(&self, launch: &Launch, line: &str, max_output: usize) -> io::Result<Process> {
        let mut command = match self.sandbox().zip(launch.limits.as_ref()) {
            Some((sandbox, limits)) => sandbox.command("bash", limits)?,
            None => detached("bash"),
        };
        command.args(["--noprofile", "--norc", "-c", line]).current_dir(&self.territory.root);
        command.env_clear().envs(&launch.environment.0);

        let confinement = launch.limits.as_ref().map_or(Confinement::Unconfined, |limits| limits.confinement);
        let censor = launch.withholds_files.then(|| Censor::new(Arc::clone(&self.territory), confinement));
        let capture = Capture::new(max_output, self.scratch().ok()).through(censor);
        let leftovers = if confinement == Confinement::ReadOnly { Leftovers::Ended } else { Leftovers::Kept };
        Process::start(command.into(), capture, leftovers, launch.own_folder.clone())
    }
}
