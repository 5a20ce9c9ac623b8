use zizou_testkit::Folder;

use super::*;
use crate::mining::history;

/// The prompt for a commit with this message, which changes each file from its first text to its second.
fn prompt(message: &str, files: &[(&str, &str, &str)]) -> Prompt {
    prompt_of_messages(&[message], files)
}

/// A merged pull request has two messages.
fn prompt_of_messages(messages: &[&str], files: &[(&str, &str, &str)]) -> Prompt {
    let folder = Folder::empty();
    for (path, before, _) in files {
        folder.write(path, before);
    }
    folder.commit("Start");
    for (path, _, after) in files {
        folder.write(path, after);
    }
    folder.commit("Change");
    let repository = Repository(folder.path().to_owned());
    let commits = history::commits(&repository, None).unwrap();
    let mut candidate = Candidate::of(&repository, &commits[0]).unwrap();
    candidate.messages = messages.iter().map(|message| (*message).to_owned()).collect();
    Prompt::of(&repository, &candidate)
}

const TOTAL: [(&str, &str, &str); 2] = [
    (
        "cart.py",
        "def total(prices):\n    return sum(prices)\n",
        "def total(prices):\n    # Floats drift, so add exactly.\n    exact_sum = math.fsum(prices)\n    return exact_sum\n",
    ),
    ("test_cart.py", "", "def test_cents():\n    assert total([0.1] * 10) == 1\n"),
];

#[test]
fn trailers_references_and_patches_are_left_out() {
    let message =
        "Round last (#12)\n\nIt lost cents. Fixes #7.\n```diff\n-a\n+b\n```\nSigned-off-by: A <a@example.com>\n";
    assert_eq!(tidy(message), "Round last\n\nIt lost cents.");
    assert_eq!(tidy("Fix #1, fix #2: Round last"), "Round last");
    assert_eq!(tidy("fix #3 : Round last (issue3)."), "Round last.");
    let requirements = "Default to #336699 and https://api.example.com/v2";
    assert_eq!(tidy(requirements), requirements);
}

#[test]
fn whatever_quotes_the_fix_is_left_out() {
    let message =
        "Keep the cents of a total\n\nTen dimes came to less than `1`.\n\nIt uses `math.fsum` now.\n\nSee exact_sum.";
    assert_eq!(prompt(message, &TOTAL).request, "Keep the cents of a total\n\nTen dimes came to less than `1`.");
}

#[test]
fn a_message_that_asks_for_nothing_is_no_request() {
    for (message, is_request) in [
        ("Apply suggestions from code review", false),
        ("Use `math.fsum` in total", false),
        ("Fix total", false),
        ("Stop totals from drifting", true),
        ("合計の誤差を直す", true),
    ] {
        assert_eq!(prompt(message, &TOTAL).has_request(), is_request, "{message}");
    }
}

#[test]
fn a_line_of_help_is_stated_as_the_tests_expect_it() {
    let before = "package flag\n\nfunc usage(name string) string {\n\treturn name\n}\n";
    let after = before.replace("return name", "return fmt.Sprintf(\"--%s[=true|false]\", name)");
    let test = "package flag\n\nconst want = `Flags:\n  --all[=true|false]   every file\n`\n";
    let prompt = prompt("Show booleans in the usage", &[("flag.go", before, &after), ("flag_test.go", "", test)]);
    assert_eq!(prompt.texts, ["`  --all[=true|false]   every file`"]);
}

#[test]
fn new_fields_signatures_and_keys_are_stated_and_private_names_are_not() {
    let before =
        "export interface Options {\n  path?: string;\n}\nexport function parse(text: string) {\n  return {};\n}\n";
    let after = "export interface Options {\n  path?: string;\n  maxAge?: number;\n}\n\
        export function parse(text: string, options: Options) {\n  const found = scan(text);\n  return { expiry: found };\n}\n\
        function scan(text: string) {}\n";
    let test = "expect(parse('a', { maxAge: 1 }).expiry).toBe(1);\n";
    let prompt = prompt("Let parse take a lifetime", &[("a.ts", before, after), ("a.test.ts", "", test)]);
    let expected = [
        "`maxAge?: number` of Options, in a.ts",
        "`export function parse(text: string, options: Options)`, in a.ts",
        "`expiry`, in a.ts",
    ];
    assert_eq!(prompt.names, expected);
}

#[test]
fn a_title_or_an_import_is_no_text_that_the_tests_expect() {
    let after = "import pad from 'left-pad';\nexport function read(key) {\n  return key === 'max-age';\n}\n";
    let test = "import pad from 'left-pad';\nit('should read max-age', () => read('a; max-age=1'));\n";
    let script = prompt("Read a lifetime too", &[("a.js", "// Reads.\n", after), ("a.test.js", "", test)]);
    assert_eq!(script.texts, ["`a; max-age=1`"]);

    let go = "package a\n\nimport (\n\t\"time\"\n)\n";
    assert!(prompt("Wait for a while", &[("a.go", "package a\n", go), ("a_test.go", "", go)]).texts.is_empty());
}

#[test]
fn a_long_signature_comes_whole_and_a_helper_s_method_not_at_all() {
    let parameters = ["first", "second", "third", "fourth"].map(|name| format!("{name}ArgumentOfMany string"));
    let after = format!(
        "package a\n\nfunc Join(\n\t{},\n) error {{\n\treturn nil\n}}\n\ntype gapError struct {{\n\tsaid string\n}}\n\n\
         func (g *gapError) Error() string {{\n\treturn \"\"\n}}\n",
        parameters.join(",\n\t")
    );
    let test = "package a\n\nvar said = Join().Error()\n";
    let prompt = prompt("Join four texts", &[("a.go", "package a\n", &after), ("a_test.go", "", test)]);
    assert_eq!(prompt.names[0], format!("`func Join({}) error`, in a.go", parameters.join(", ")));
    assert!(!prompt.names.concat().contains("gap"), "{:?}", prompt.names);
}

#[test]
fn the_fields_of_a_type_that_is_handed_out_are_stated_and_a_package_clause_is_not() {
    let after =
        "package cart\n\ntype Receipt struct {\n\tCents int\n}\n\nfunc PayInFull() Receipt {\n\treturn Receipt{}\n}\n";
    let test = "package cart\n\nvar paid = PayInFull().Cents\n";
    let files = [("pay.go", "", after), ("old.go", "package cart\n", "package cart\n"), ("pay_test.go", "", test)];
    let expected = ["`Cents int` of Receipt, in pay.go", "`func PayInFull() Receipt`, in pay.go"];
    assert_eq!(prompt("Let a cart be paid", &files).names, expected);
}

#[test]
fn a_repair_keeps_its_symptom_and_loses_its_diagnosis_and_cure() {
    let symptom = "Keep the cents of a total\n\nTen dimes came to too little:\n\n    total([0.1] * 10)";
    assert_eq!(prompt(&format!("{symptom}\n\nAdd them exactly instead."), &TOTAL).request, symptom);
    let diagnosis = "Keep the cents of a total\n\nIt called `sum(prices)`, which drifts.";
    assert_eq!(prompt(diagnosis, &TOTAL).request, "Keep the cents of a total");
    let cure = "Keep the cents of a total\n\nUse math.fsum to add them.";
    assert_eq!(prompt(cure, &TOTAL).request, "Keep the cents of a total");
}

#[test]
fn a_merged_repair_has_the_title_of_its_pull_request_alone() {
    let messages = ["Keep the cents of a total", "Add exactly\n\nTen dimes came to too little."];
    let request = prompt_of_messages(&messages, &TOTAL).request;
    assert_eq!(request, "Keep the cents of a total\n\nTen dimes came to too little.");
}

#[test]
fn a_heading_is_no_release_note() {
    let files = [TOTAL[0], TOTAL[1], ("CHANGELOG", "", "Bug Fixes\n\n* Totals keep their cents (#4).\n")];
    let request = prompt("Keep the cents of a total", &files).request;
    assert!(request.ends_with("will say:\n* Totals keep their cents."), "{request}");
}

#[test]
fn a_private_function_is_not_stated_because_a_test_has_its_name() {
    let after = "pub fn total() -> u8 {\n    add_up()\n}\n\nfn add_up() -> u8 {\n    0\n}\n";
    let test = "#[test]\nfn add_up() {\n    assert_eq!(cart::total(), 0);\n}\n";
    let prompt = prompt("Give a cart a total", &[("src/lib.rs", "// A cart.\n", after), ("tests/cart.rs", "", test)]);
    assert_eq!(prompt.names, ["`pub fn total() -> u8`, in src/lib.rs"]);
}

#[test]
fn a_title_that_quotes_the_expression_to_edit_is_left_out() {
    let before = "export function parse({ strict }) {\n  return strict;\n}\n";
    let after = "export function parse(options) {\n  return options?.strict;\n}\n";
    let files = [("a.js", before, after), ("a.test.js", "", "it('works', () => parse());\n")];
    assert_eq!(prompt("Use optional chaining to read `options.strict`", &files).request, "");
    assert!(prompt("Let `parse` do without options", &files).has_request());
}
