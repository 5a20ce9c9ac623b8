//! `grep`, `glob` and `listDir`, and paths that are not there.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::{Project, assert_refused, tool};

impl Project {
    async fn grep(&self, arguments: Value) -> String {
        self.call("grep", arguments).await.unwrap()
    }

    async fn glob(&self, pattern: &str) -> String {
        self.call("glob", json!({"pattern": pattern})).await.unwrap()
    }
}

#[tokio::test]
async fn grep_gives_context_ignores_case_and_lists_files() {
    let project = Project::with(&[("a", "1\r\nNeedle\r\n3\r\n4\r\n5\r\nneedle\r\n"), ("b", "needle needle\nneedle\n")]);
    let around = project.grep(json!({"pattern": "needle", "path": "a", "ignore_case": true, "context": 1})).await;
    assert_eq!(around, "a-1-1\na:2:Needle\na-3-3\n--\na-5-5\na:6:needle\n");
    assert_eq!(project.grep(json!({"pattern": "needle$", "files_only": true})).await, "a\nb\n");
    assert_eq!(project.grep(json!({"pattern": "needle", "files_only": true, "glob": "!a"})).await, "b\n");
}

#[tokio::test]
async fn a_match_is_shown_however_long_its_line() {
    let filler = "é".repeat(50_000);
    let project = Project::with(&[("a", &format!("{filler}.needle{filler}needle"))]);
    let found = project.grep(json!({"pattern": "needle"})).await;
    assert!(found.starts_with("a:1:…é") && found.contains("é.needleé") && found.len() < 400, "{found}");
    assert!(found.ends_with("é… [the first of 2 matches in this line]\n"), "{found}");
}

#[tokio::test]
async fn a_cut_and_a_pattern_that_was_taken_literally_are_told() {
    let project = Project::with(&[("a", &"f(x)\n".repeat(500))]);
    let found = project.grep(json!({"pattern": "f("})).await;
    assert!(found.starts_with("a:1:f(x)\n") && found.ends_with("[cut, out of 500 matches; narrow the search]\n"));
    assert!(project.grep(json!({"pattern": "f(?=x)"})).await.contains("taken literally"));
}

#[tokio::test]
async fn a_search_says_what_it_skipped_whether_or_not_that_matches() {
    let project = Project::with(&[
        (".gitignore", "out/\n*.log\n"),
        ("out/a.py", "needle"),
        ("a.log", "needle"),
        (".env", "needle"),
        ("deploy", "-----BEGIN PRIVATE KEY-----\nneedle"),
        ("a.bin", "\0needle"),
        ("wide", "n\0e\0e\0d\0l\0e\0"),
        ("src/a.py", ""),
    ]);
    symlink("src", project.files.join("alias")).unwrap();
    symlink("src/a.py", project.files.join("twin")).unwrap();
    for pattern in ["needle", "absent"] {
        assert_eq!(
            project.grep(json!({"pattern": pattern})).await,
            "No matches.\n[not searched: ignored (name one to search it): out/, a.log; \
             links (name one to search it): alias/; private (naming one asks the user): .env, deploy; \
             in UTF-16 or UTF-32: wide; binary: a.bin]\n"
        );
    }
    assert!(project.glob("*.py").await.starts_with("src/a.py\n[not searched: ignored (name one to search it): out/; "));
    assert_eq!(project.glob("alias/*.py").await, "src/a.py\n");
    let listed = project.call("listDir", json!({"path": "."})).await.unwrap();
    assert!(listed.contains("\na.log (ignored)\n") && listed.contains("\nout/ (ignored)\nsrc/\n"), "{listed}");
}

#[tokio::test]
async fn the_remark_on_what_was_skipped_stays_short() {
    let project = Project::with(&[]);
    let name = |number| format!("{number:050}");
    (0..100).for_each(|number| project.files.write(name(number), "\0"));
    let told = project.grep(json!({"pattern": "a"})).await;
    assert_eq!(told, format!("No matches.\n[not searched: binary: {} and 99 more]\n", name(0)));
}

#[tokio::test]
async fn an_ignored_folder_is_searched_when_it_is_named() {
    let project =
        Project::with(&[("node_modules/pad/a.ts", "pad"), (".venv/.gitignore", "*"), (".venv/lib/b.py", "pad")]);
    for (folder, file) in [("node_modules/pad", "node_modules/pad/a.ts"), (".venv/lib", ".venv/lib/b.py")] {
        let found = format!("{file}:1:pad\n");
        assert_eq!(project.grep(json!({"pattern": "pad", "path": folder})).await, found);
        assert_eq!(project.grep(json!({"pattern": "pad", "glob": format!("{folder}/*")})).await, found);
        assert_eq!(project.glob(&format!("./{folder}/**/*")).await, format!("{file}\n"));
    }
}

#[tokio::test]
async fn brackets_in_real_names_are_plain_text() {
    let (page, template) = ("app/(shop)/[id]/page.tsx", "{{name}}/[...rest].tsx");
    let project = Project::with(&[(page, "x"), (template, "x"), ("app/(shop)/cart.tsx", "x")]);
    let absolute = project.context.root().join(page);
    for pattern in
        [page, "app/(shop)/[id]/*.{ts,tsx}", "**/[id]/*.{ts,tsx}", "[o-q]age.tsx", absolute.to_str().unwrap()]
    {
        assert_eq!(project.glob(pattern).await, format!("{page}\n"), "{pattern}");
    }
    for pattern in ["[...rest].tsx", "{{name}}/", "**/{{name}}/*"] {
        assert_eq!(project.glob(pattern).await, format!("{template}\n"), "{pattern}");
    }
    for glob in ["app/**/page.tsx", "*/[id]/*"] {
        assert_eq!(project.grep(json!({"pattern": "x", "path": "app", "glob": glob})).await, format!("{page}:1:x\n"));
    }
}

#[tokio::test]
async fn a_pattern_does_not_lead_out_of_the_project() {
    let project = Project::with(&[]);
    symlink(project.around.path(), project.files.join("alias")).unwrap();
    for pattern in ["../*".to_owned(), "alias/**".to_owned(), format!("{}/**", project.around.path().display())] {
        assert_refused(project.call("glob", json!({"pattern": pattern})).await, "BAD_ARGUMENTS");
        assert_refused(project.call("grep", json!({"pattern": ".", "glob": pattern})).await, "BAD_ARGUMENTS");
    }
}

#[tokio::test]
async fn a_path_that_is_not_there_is_answered_with_the_nearest_and_nobody_is_asked() {
    let project = Project::with(&[("src/max.c", "")]);
    let arguments = |path| json!({"path": path, "pattern": "a", "old_string": "a", "new_string": "b", "content": ""});
    for name in ["readFile", "grep", "listDir", "editFile", "deleteFile"] {
        let told = project.call(name, arguments("max.c")).await.unwrap_err();
        assert!(told.ends_with("The nearest real paths: src/max.c"), "{name}: {told}");
    }
    for name in ["readFile", "grep", "listDir", "editFile", "deleteFile", "writeFile"] {
        for path in ["/path/to/max.c", "/usr/no-such-project/max.c"] {
            let told = tool(name).effects(&arguments(path), &project.context).await.unwrap_err().to_string();
            assert!(told.ends_with("The nearest real paths: src/max.c"), "{name}: {told}");
        }
    }
    assert!(tool("writeFile").effects(&arguments("/tmp/no-such-folder/max.c"), &project.context).await.is_ok());
}
