//! Where package managers write, which a sandboxed build needs.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use crate::Surroundings;
use crate::system::OWN_CACHES;

struct Manager {
    /// Names its folder, in place of the one in the home folder.
    variable: &'static str,
    in_home: &'static str,
    /// Its caches inside that folder. Folders on the `PATH`, such as Cargo's `bin`, are not among them.
    caches: &'static [&'static str],
    /// A file that shows that a project uses it.
    manifest: &'static str,
}

const MANAGERS: &[Manager] = &[
    Manager { variable: "XDG_CACHE_HOME", in_home: ".cache", caches: &[""], manifest: "go.mod" },
    Manager { variable: "CARGO_HOME", in_home: ".cargo", caches: &["git", "registry"], manifest: "Cargo.toml" },
    Manager { variable: "npm_config_cache", in_home: ".npm", caches: &[""], manifest: "package.json" },
    Manager { variable: "GOPATH", in_home: "go", caches: &["pkg"], manifest: "go.mod" },
    Manager { variable: "GRADLE_USER_HOME", in_home: ".gradle", caches: &["caches"], manifest: "gradlew" },
    Manager { variable: "BUN_INSTALL", in_home: ".bun", caches: &["install/cache"], manifest: "bun.lock" },
    Manager { variable: "PNPM_HOME", in_home: ".local/share/pnpm", caches: &["store"], manifest: "pnpm-lock.yaml" },
    Manager { variable: "YARN_GLOBAL_FOLDER", in_home: ".yarn/berry", caches: &["cache"], manifest: ".yarnrc.yml" },
    Manager { variable: "MAVEN_USER_HOME", in_home: ".m2", caches: &["repository"], manifest: "pom.xml" },
];
const CARGO_LOCKS: &[&str] = &[".global-cache", ".package-cache", ".package-cache-mutate"];

/// The caches. Those that `project` will need are made, since a rule can name only what exists.
pub(super) fn package_caches(project: &Path, around: &Surroundings) -> Vec<PathBuf> {
    let mut all = Vec::new();
    for manager in MANAGERS {
        let named = around.variables.get(OsStr::new(manager.variable)).map(PathBuf::from);
        let in_home = around.home.as_ref().map(|home| home.join(manager.in_home));
        let Some(folder) = named.filter(|folder| folder.is_absolute()).or(in_home) else { continue };
        for cache in manager.caches.iter().map(|cache| folder.join(cache)) {
            if project.join(manager.manifest).is_file() {
                // The error is dropped, since a build that lacks the cache fails and says why.
                let _ = fs::create_dir_all(&cache);
            }
            all.push(cache);
        }
        if manager.variable == "CARGO_HOME" {
            all.extend(CARGO_LOCKS.iter().map(|lock| folder.join(lock)));
        }
    }
    all.extend(around.home.iter().flat_map(|home| OWN_CACHES.iter().map(|cache| home.join(cache))));
    all
}
