//! The package registries that the user's environment names. A project's own files cannot add one.

use url::Url;

use crate::Surroundings;
use crate::rules::Host;

/// The variables that name registries. Each holds one address or several.
const VARIABLES: &[&str] = &[
    "BUN_CONFIG_REGISTRY",
    "GOPROXY",
    "NPM_CONFIG_REGISTRY",
    "PIP_EXTRA_INDEX_URL",
    "PIP_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "UV_EXTRA_INDEX_URL",
    "UV_INDEX",
    "UV_INDEX_URL",
    "YARN_NPM_REGISTRY_SERVER",
    "YARN_REGISTRY",
];

#[derive(Debug, PartialEq)]
pub(super) struct Registry {
    pub(super) host: Host,
    pub(super) port: u16,
}

pub(super) fn named_by(around: &Surroundings) -> Vec<Registry> {
    let values = around.variables.iter().filter(|(name, _)| names_registries(&name.to_string_lossy().to_uppercase()));
    // Go separates addresses by commas and bars, pip by spaces, and uv may put a name and `=` before one.
    let addresses = values.filter_map(|(_, value)| value.to_str()).flat_map(|value| value.split([',', '|', ' ', '=']));
    addresses.filter_map(registry_at).collect()
}

fn names_registries(variable: &str) -> bool {
    VARIABLES.contains(&variable) || (variable.starts_with("CARGO_REGISTRIES_") && variable.ends_with("_INDEX"))
}

fn registry_at(address: &str) -> Option<Registry> {
    let url = Url::parse(address.trim_start_matches("sparse+")).ok()?;
    Some(Registry { host: Host::parse(url.host_str()?)?, port: url.port_or_known_default()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_manager_s_way_to_name_a_registry_is_read() {
        let variables = [
            ("CARGO_REGISTRIES_OWN_INDEX", "sparse+https://a.example/index/"),
            ("GOPROXY", "https://b.example,direct"),
            ("HOMEPAGE", "https://other.example"),
            ("UV_INDEX", "own=http://me:word@c.example:8080/simple"),
            ("npm_config_registry", "http://d.example"),
        ];
        let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
        let found = named_by(&Surroundings { variables, ..Surroundings::default() });
        let found: Vec<_> = found.iter().map(|Registry { host, port }| format!("{host}:{port}")).collect();
        assert_eq!(found, ["a.example:443", "b.example:443", "c.example:8080", "d.example:80"]);
    }
}
