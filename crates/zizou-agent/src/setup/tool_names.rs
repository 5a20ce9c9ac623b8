//! Other agents' names for tools.

/// Zizou's tools that do the job of another agent's tool `foreign`. A name may end with `*`.
pub(super) fn own_names(foreign: &str) -> Vec<String> {
    let name = foreign.split('(').next().unwrap_or(foreign).trim();
    if let Some(rest) = name.strip_prefix("mcp__") {
        return vec![if rest.contains("__") || rest == "*" { rest.to_owned() } else { format!("{rest}__*") }];
    }
    let names: &[&str] = match name.to_lowercase().as_str() {
        "*" => &["*"],
        "read" | "readfile" | "notebookread" => &["readFile"],
        "write" | "writefile" => &["writeFile"],
        "edit" | "editfile" | "multiedit" | "patch" | "apply_patch" => &["editFile"],
        "deletefile" => &["deleteFile"],
        "bash" | "runbash" => &["runBash", "job"],
        "bashoutput" | "killshell" | "killbash" | "job" => &["job"],
        "glob" => &["glob", "listDir"],
        "ls" | "list" | "listdir" => &["listDir"],
        "grep" => &["grep"],
        "webfetch" => &["webFetch"],
        "skill" => &["skill"],
        _ if name.contains("__") => &[name],
        _ => &[],
    };
    names.iter().map(|name| (*name).to_owned()).collect()
}

/// What scripts and rules call a tool of an MCP server.
pub(crate) fn server_tool_name(own_name: &str) -> String {
    format!("mcp__{own_name}")
}
