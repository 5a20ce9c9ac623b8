//! Every provider that Zizou knows by name: those of `providers.toml`, and the catalog's.

use serde::Deserialize;

use super::spec::{Spec, Standing};
use crate::environment::Environment;

const DESCRIBED: &str = include_str!("../../providers.toml");
/// Each line is a name, a format, an address and the variable of the key, between tabs.
const LISTED: &str = include_str!("../../catalog/providers.tsv");

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Directory {
    general_keys: Vec<String>,
    well_known: Vec<String>,
    providers: Vec<Spec>,
}

impl Directory {
    pub(crate) fn built_in() -> Self {
        toml::from_str(DESCRIBED).expect("a test parses the built-in provider file")
    }

    /// The providers of `providers.toml`.
    pub(crate) fn described(&self) -> &[Spec] {
        &self.providers
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = Spec> {
        self.providers.iter().cloned().chain(LISTED.lines().filter_map(listed))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        let mut listed = LISTED.lines().filter_map(|line| line.split('\t').next());
        self.providers.iter().any(|spec| spec.name == name) || listed.any(|listed| listed == name)
    }

    /// The first-class providers, and the described or well-known ones whose key is set.
    pub(crate) fn offered(&self, environment: &Environment) -> Vec<Spec> {
        let has_key = |spec: &Spec| environment.first(&spec.key_env).is_some();
        let described = self.providers.iter().filter(|spec| spec.standing == Standing::FirstClass || has_key(spec));
        let keyed = LISTED.lines().filter(|line| environment.get(key_variable(line)).is_some()).filter_map(listed);
        described.cloned().chain(keyed.filter(|spec| self.well_known.contains(&spec.name))).collect()
    }

    /// The catalog's key variables that are set, and that give access to nothing but models.
    pub(crate) fn own_keys<'a>(&'a self, environment: &'a Environment) -> impl Iterator<Item = &'a str> {
        let set = LISTED.lines().map(key_variable).filter(|variable| environment.get(variable).is_some());
        set.filter(|variable| !self.is_general_key(variable))
    }

    /// Whether this is a key of the catalog's that other programs need too, as they need `HF_TOKEN`.
    pub(crate) fn is_general_key(&self, variable: &str) -> bool {
        let opens_more = !variable.ends_with("_API_KEY") || self.general_keys.iter().any(|key| key == variable);
        opens_more && LISTED.lines().any(|line| key_variable(line) == variable)
    }
}

fn key_variable(line: &str) -> &str {
    line.rsplit('\t').next().unwrap_or_default()
}

fn listed(line: &str) -> Option<Spec> {
    let [name, api, url, key] = line.split('\t').collect::<Vec<_>>()[..] else { return None };
    let mut spec = Spec::plain(name, api.parse().ok()?, url);
    spec.key_env = vec![key.to_owned()];
    for endpoint in &mut spec.endpoints {
        endpoint.url_env = vec![format!("{}_BASE_URL", name.to_uppercase().replace(['-', '.'], "_"))];
    }
    Some(spec)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::wire::Mends;

    fn offered_with(variables: &[&str]) -> Vec<String> {
        let environment = variables.iter().map(|name| (name.to_string(), "key".to_owned())).collect();
        let offered = Directory::built_in().offered(&environment).into_iter();
        offered.filter(|spec| spec.standing != Standing::FirstClass).map(|spec| spec.name).collect()
    }

    #[test]
    fn every_provider_is_whole_and_has_its_own_name() {
        let directory = Directory::built_in();
        let names: BTreeSet<_> = directory.all().map(|spec| spec.name).collect();
        assert_eq!(names.len(), directory.providers.len() + LISTED.lines().count());
        assert!(names.len() >= 40 && directory.well_known.iter().all(|name| names.contains(name)));
        for endpoint in directory.all().flat_map(|spec| spec.endpoints) {
            assert_eq!(Mends::of(&endpoint.dialect.refuses).len(), endpoint.dialect.refuses.len(), "{}", endpoint.url);
        }
    }

    #[test]
    fn only_a_providers_own_key_offers_it() {
        assert_eq!(offered_with(&["DEEPSEEK_API_KEY", "MINIMAX_API_KEY"]), ["deepseek", "minimax"]);
        let general = ["GITHUB_TOKEN", "HF_TOKEN", "WANDB_API_KEY", "AWS_ACCESS_KEY_ID", "ECHO_API_KEY"];
        assert_eq!(offered_with(&general), [""; 0]);
        let environment = general.iter().map(|name| (name.to_string(), "key".to_owned())).collect();
        assert_eq!(Directory::built_in().own_keys(&environment).collect::<Vec<_>>(), ["ECHO_API_KEY"]);
    }
}
