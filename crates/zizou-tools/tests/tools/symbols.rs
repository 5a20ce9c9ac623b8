//! Edits by symbol, in every language.

use serde_json::{Value, json};
use zizou_tools::Access;

use crate::{Project, assert_refused, tool};

type Files<'f> = &'f [(&'f str, &'f str)];

/// Calls the tool on the first file. In each file, `«old|new»` marks what must change, and nothing else may.
async fn check(name: &str, mut arguments: Value, files: Files<'_>) {
    let version = |text: &str, side: usize| -> String {
        let pieces = text.split(['«', '»']).enumerate();
        pieces.map(|(index, piece)| if index % 2 == 0 { piece } else { piece.split('|').nth(side).unwrap() }).collect()
    };
    let project = Project::with(&[]);
    for (path, text) in files {
        project.files.write(path, version(text, 0));
    }
    arguments["path"] = files[0].0.into();
    let outcome = project.call(name, arguments.clone()).await;
    assert!(outcome.is_ok(), "{arguments}: {outcome:?}");
    for (path, text) in files {
        assert_eq!(project.files.read(path).unwrap(), version(text, 1), "{path} after {arguments}");
    }
}

/// Renames `name` to `fresh`. A `§` stands for the name wherever it must change.
async fn renames(name: &str, files: Files<'_>) {
    let own_name = name.rsplit('.').next().unwrap();
    let fresh = if own_name.starts_with(char::is_uppercase) { "Fresh" } else { "fresh" };
    let marked: Vec<_> = files.iter().map(|(_, text)| text.replace('§', &format!("«{own_name}|{fresh}»"))).collect();
    let files: Vec<_> = files.iter().zip(&marked).map(|((path, _), text)| (*path, text.as_str())).collect();
    check("renameSymbol", json!({"name": name, "new_name": fresh}), &files).await;
}

async fn refuses(code: &str, name: &str, mut arguments: Value, files: Files<'_>) {
    let project = Project::with(files);
    arguments["path"] = files[0].0.into();
    let outcome = project.call(name, arguments.clone()).await;
    assert!(outcome.as_ref().is_err_and(|error| error.starts_with(code)), "{arguments}: {outcome:?}");
    for (path, text) in files {
        assert_eq!(project.files.read(path).unwrap(), *text);
    }
}

#[tokio::test]
async fn python_is_renamed_through_imports_and_not_where_it_is_hidden() {
    renames("sum", &[
        ("shop/calc.py", "\u{feff}__all__ = ['§']\r\ndef §(a):\r\n    return §(a)  # sum\r\ndef f(sum=§):\r\n    return g(sum=sum).sum\r\n"),
        ("shop/__init__.py", "from .calc import §\n"),
        ("a.py", "from shop import §, calc\nimport shop.calc as c\nprint(f'{§(1)} sum', calc.§, c.§)\n"),
        ("b.py", "from shop.calc import § as s\nimport numpy\nsum([numpy.sum, s])\n"),
        ("c.py", "from shop.calc import *\ndef f():\n    global §\n    § = [sum for sum in §()]\n"),
    ]).await;
    renames("Cart.total", &[
        ("cart.py", "class Cart:\n    def §(self): return self.§()\nclass Bill:\n    def total(self): return self.total()\n"),
        ("use.py", "from cart import Cart, Bill\ndef f(a: Cart):\n    b = Bill()\n    total = a.§() + b.total() + Cart().§()\n"),
    ]).await;
}

#[tokio::test]
async fn scripts_are_renamed_across_their_extensions() {
    renames(
        "total",
        &[
            ("src/calc.ts", "export function §(a: number) { return { «total|total: fresh» }; }\n"),
            ("src/index.ts", "export * from './calc';\n"),
            ("src/View.tsx", "import { § } from '.';\nexport const V = () => <p total={§(1)} />;\n"),
            ("a.js", "import * as c from './src/calc.js';\nc.§(); other.total; (total) => total;\n"),
            ("b.cjs", "const { § } = require('./src/calc');\n§(require('./src/calc').§);\n"),
        ],
    )
    .await;
    renames(
        "total",
        &[
            (
                "m.js",
                "const § = () => 1;\nfunction f() { if (1) { var total; } return total; }\nmodule.exports = { § };\n",
            ),
            ("c.mjs", "import { total } from 'library';\ntotal();\n"),
            ("n.js", "const m = require('./m');\nm.§();\n"),
        ],
    )
    .await;
    renames(
        "Cart.total",
        &[(
            "a.ts",
            "class Cart { §() { this.§(); } }\nconst c = new Cart();\nc.§();\nfunction f(d: Cart) { d.§(); }\n",
        )],
    )
    .await;
}

#[tokio::test]
async fn rust_is_renamed_in_paths_and_macros() {
    renames(
        "add",
        &[
            (
                "src/add.rs",
                "pub fn §() {}\nmod tests { use super::*; fn t() { assert!(§(), \"add\"); let add = §(); add; } }\n",
            ),
            (
                "src/lib.rs",
                "mod add;\npub use add::§;\nfn f(a: A) { a.add(); add::§(); vec![a.add, crate::add::§()]; }\n",
            ),
            ("Cargo.toml", "[package]\nname = \"my-calc\"\n"),
            ("tests/t.rs", "use my_calc::{§, other};\nuse std::ops::{add as plus};\nfn t() { §(); }\n"),
        ],
    )
    .await;
    renames("LIMIT", &[("a.rs", "const §: u8 = 1;\nfn f() { println!(\"{§} {{LIMIT}}\"); match 1 { § => {} } }\n")])
        .await;
    let cart = "struct Cart { total: u8 }\nimpl Cart {\n fn new() -> Self { Self { total: 0 } }\n fn §(&self) -> u8 { self.total + self.§() }\n}\n\
                fn f() { let c = Cart::new(); assert!(c.§() == Cart::§(&c)); }\n";
    renames("Cart.total", &[("a.rs", cart)]).await;
    renames("Cart", &[("a.rs", "struct §;\nimpl § { fn f(c: &§) -> § { §::g(); § } }\n")]).await;
}

#[tokio::test]
async fn go_is_renamed_in_its_package_and_its_importers() {
    renames(
        "Total",
        &[
            ("calc/a.go", "package calc\nfunc §() int { return 1 }\n"),
            (
                "calc/b.go",
                "package calc\ntype T struct{ Total int }\nfunc f() T { Total := §(); return T{Total: Total} }\n",
            ),
            ("go.mod", "module example.com/shop\n"),
            ("main.go", "package main\nimport \"example.com/shop/calc\"\nfunc Total() { calc.§(); Total() }\n"),
        ],
    )
    .await;
    let cart = "package p\ntype Cart struct{}\nfunc New() *Cart { return nil }\nfunc (c *Cart) §() { c.§(); d := New(); d.§() }\n";
    renames("Cart.Total", &[("a.go", cart)]).await;
}

#[tokio::test]
async fn java_tells_methods_from_variables_and_moves_a_class_with_its_file() {
    renames(
        "total",
        &[
            ("Cart.java", "class Cart { int total; int §() { int total = §(); return this.total + this.§(); } }\n"),
            ("Use.java", "class Use { Cart c; void f(Cart d) { c.§(); d.§(); new Cart().§(); g(Cart::§); } }\n"),
        ],
    )
    .await;

    let project = Project::with(&[
        ("a/Cart.java", "package a;\npublic class Cart { Cart() {} }\n"),
        ("b/Use.java", "package b;\nimport a.Cart;\nclass Use { Cart c = new Cart(); }\n"),
    ]);
    project.call("renameSymbol", json!({"path": "a/Cart.java", "name": "Cart", "new_name": "Bag"})).await.unwrap();
    assert_eq!(project.files.read("a/Cart.java"), None);
    assert_eq!(project.files.read("a/Bag.java").unwrap(), "package a;\npublic class Bag { Bag() {} }\n");
    assert_eq!(
        project.files.read("b/Use.java").unwrap(),
        "package b;\nimport a.Bag;\nclass Use { Bag c = new Bag(); }\n"
    );
}

#[tokio::test]
async fn c_and_cpp_are_renamed_with_their_headers() {
    renames(
        "total",
        &[
            ("m.c", "#include \"total.h\"\nchar *§(int n) { return 0; }\n"),
            ("m.h", "char *§(int n);\nvoid g(int total);\nstruct s { int total; };\n"),
            ("main.cpp", "int main() { §(1); s.total; { int total = 1; return total; } }\n"),
            ("own.c", "static int total(void) { return total(); }\n"),
        ],
    )
    .await;
    let header = "namespace shop { class Cart { public: Cart(); ~Cart(); int total(); int f(); }; }\n";
    let code = "using namespace shop;\nCart::Cart() {}\nint Cart::total() { return 1; }\nint Cart::f() { Cart *c; return total() + c->total(); }\n";
    renames("Cart.total", &[("c.cpp", &code.replace("total", "§")), ("c.h", &header.replace("total", "§"))]).await;
    renames("Cart", &[("c.h", &header.replace("Cart", "§")), ("c.cpp", &code.replace("Cart", "§"))]).await;
}

#[tokio::test]
async fn a_rename_reaches_every_file_however_many_and_declares_them() {
    let project = Project::with(&[("m.py", "def f(): pass\n")]);
    for number in 0..400 {
        project.files.write(format!("use{number}.py"), "from m import f\n");
    }
    let arguments = json!({"path": "m.py", "name": "f", "new_name": "g"});
    let effects = tool("renameSymbol").effects(&arguments, &project.context).await.unwrap();
    assert!(effects.accesses().len() == 401 && effects.accesses().contains(&Access::Write("use399.py".into())));
    assert_eq!(project.output("renameSymbol", arguments).await.changes.files().count(), 401);
}

#[tokio::test]
async fn a_rename_that_could_break_something_is_refused() {
    let nested = format!("def f(): pass\nx = {}f{}\n", "f(".repeat(5_000), ")".repeat(5_000));
    let cases: &[(&str, &str, &str, Files<'_>)] = &[
        ("TOO_LARGE", "f", "g", &[("a.py", &nested)]),
        ("CONFLICT", "f", "sum", &[("a.py", "def f(x): return sum(x)\n")]),
        ("CONFLICT", "f", "n", &[("a.js", "function f() {}\nfunction g(n) { f(n); }\n")]),
        ("CONFLICT", "f", "g", &[("a.go", "package p\nfunc f() {}\n"), ("b.go", "package p\nfunc g() {}\n")]),
        ("UNSURE", "get", "find", &[("a.py", "class A:\n    def get(self): return self.data.get()\n")]),
        ("UNSURE", "A.f", "g", &[("A.java", "class A { void f() {} }\nclass B extends A { void f() {} }\n")]),
        ("UNSURE", "fmt", "show", &[("a.rs", "impl Display for A { fn fmt(&self) {} }\n")]),
        ("UNSURE", "f", "g", &[("a.c", "#define CALL f()\nvoid f(void) {}\n")]),
        ("UNSURE", "f", "g", &[("a.js", "export function f() {}\n"), ("B.vue", "<script>f()</script>")]),
        ("ENCODING", "f", "g", &[("a.py", "def f(): pass\n"), ("b.py", "f\0(\0)\0")]),
        ("AMBIGUOUS", "f", "g", &[("a.py", "class A:\n    def f(): pass\nclass B:\n    def f(): pass\n")]),
        ("BAD_ARGUMENTS", "f", "class", &[("a.py", "def f(): pass\n")]),
        ("BAD_ARGUMENTS", "A", "a", &[("a.jsx", "const A = () => <A />;\n")]),
        ("NOT_FOUND: a.py does not define g. It defines: f", "g", "h", &[("a.py", "def f(): pass\n")]),
        ("UNSUPPORTED", "f", "g", &[("a.rb", "def f; end\n")]),
    ];
    for (code, name, new_name, files) in cases {
        refuses(code, "renameSymbol", json!({"name": name, "new_name": new_name}), files).await;
    }
}

#[tokio::test]
async fn a_removal_takes_what_belongs_to_the_definition_and_no_more() {
    let cases: &[Files<'_>] = &[
        &[
            ("a.py", "import os\n\n\n«# About f.\n@cache\ndef f():\n    return f()\n\n\n|»def g(): pass\n"),
            ("b.py", "from a import «f, |»g\n«from a import f\n|»"),
        ],
        &[
            ("a.c", "#include <stdio.h>\n«/* About f. */\nint f(void) { return 1; }\n|»"),
            ("a.h", "«int f(void);\n|»int g(void);\n"),
        ],
        &[(
            "a.rs",
            "struct A;\r\nimpl A {\r\n    fn g() {}\r\n«\r\n    /// About f.\r\n    #[inline]\r\n    fn f() {}\r\n|»}\r\n",
        )],
        &[
            ("a.ts", "«export const f = () => 1;\n\n|»export const g = 2;\n"),
            ("b.tsx", "import { g«, f|» } from './a';\n"),
        ],
        &[("a.js", "«function f() {}\n|»function g() {}\nmodule.exports = { «f, |»g };\n")],
        &[("a.go", "package p\n«\n// f is a type.\ntype f struct{}\n|»")],
        &[("A.java", "class A {\n«    @Deprecated\n    void f() {}\n\n|»    void g() {}\n}\n")],
        &[("a.cpp", "«template <class T>\nstruct f { T n; };\n|»int g;\n")],
    ];
    for files in cases {
        check("removeSymbol", json!({"name": "f"}), files).await;
    }
    let remove = || json!({"name": "f"});
    let used = [("a.ts", "export function f() {}\n"), ("b.tsx", "import { f } from './a';\nf();\n")];
    refuses("IN_USE: f is used at b.tsx:2", "removeSymbol", remove(), &used).await;
    refuses("UNSUPPORTED", "removeSymbol", remove(), &[("a.js", "const f = 1, g = 2;\n")]).await;
    refuses("SYNTAX_ERROR", "removeSymbol", remove(), &[("a.py", "class A:\n    def f(self): pass\n")]).await;
}

#[tokio::test]
async fn a_replacement_is_indented_and_keeps_what_it_does_not_bring() {
    let cases = [
        (
            "a.py",
            "def f(self):\n    return '''a\nb'''\n",
            "class A:\r\n    @cache\r\n    def f(self):\r\n        return «1|'''a\r\nb'''»\r\n",
        ),
        ("a.py", "@new\ndef f(): pass", "# About f.\n@«old|new»\ndef f(): pass\n"),
        ("a.ts", "function f() { return 2; }", "/** About f. */\nexport function f() { return «1|2»; }\n"),
        ("a.rs", "/// New.\nfn f() {}", "/// «Old|New».\n#[test]\nfn f() {}\n"),
        ("a.c", "int f(void) { return 2; }", "#include <x.h>\nint f(void);\nint f(void) { return «1|2»; }\n"),
        ("a.go", "func (a A) f() { g() }", "package p\n\nfunc (a A) f() {«| g() »}\n"),
        ("A.java", "  int f() {\n    return 2;\n  }", "class A {\n\tint f() {«|\n\t  return 2;\n\t»}\n}\n"),
    ];
    for (path, code, text) in cases {
        check("replaceSymbol", json!({"name": "f", "code": code}), &[(path, text)]).await;
    }
    for (error, code) in [
        ("BAD_ARGUMENTS", "def other(): pass"),
        ("DUPLICATE", "def f(): return 2\ndef g(): pass"),
        ("SYNTAX_ERROR", "def f(:"),
        ("NO_CHANGE", "def f(): pass"),
    ] {
        refuses(
            error,
            "replaceSymbol",
            json!({"name": "f", "code": code}),
            &[("a.py", "def f(): pass\ndef g(): pass\n")],
        )
        .await;
    }
}

#[tokio::test]
async fn an_addition_goes_above_what_must_stay_last() {
    let cases = [
        ("a.py", "", "def f(): pass", "def g(): pass\n\n\n«|def f(): pass\n\n\n»if __name__ == '__main__':\n    g()\n"),
        ("a.py", "A", "def f(self):\n    pass", "class A:\n    n = 1«|\n\n    def f(self):\n        pass»\n\nx = 1"),
        ("a.rs", "", "fn f() {}", "fn g() {}\n\n«|fn f() {}\n\n»#[cfg(test)]\nmod tests {}\n"),
        ("a.rs", "A", "fn f() {}", "impl B for A {}\nimpl A {«|\n    fn f() {}\n»}\n"),
        ("a.js", "", "function f() {}", "function g() {}\n«|function f() {}\n\n»module.exports = { g };\n"),
        ("a.h", "", "int f(void);", "#ifndef A\n#define A\n«|int f(void);\n\n»#endif\n"),
        ("a.c", "", "int f(void) {}", "int n;\n«|int f(void) {}\n\n»int main(void) {}\n"),
        ("a.go", "A", "func (a A) f() {}", "package p«|\n\nfunc (a A) f() {}»\n"),
        ("A.java", "", "void f(int n) {}", "class A {\n  void f() {}«|\n\n  void f(int n) {}»\n}\n"),
    ];
    for (path, class, code, text) in cases {
        check("addSymbol", json!({"class": class, "code": code}), &[(path, text)]).await;
    }
    let file = [("a.py", "def f(): pass\n")];
    refuses("DUPLICATE", "addSymbol", json!({"code": "def f(): return 1"}), &file).await;
    refuses("BAD_ARGUMENTS", "addSymbol", json!({"code": "print(1)"}), &file).await;
    assert_refused(Project::with(&file).call("addSymbol", json!({"path": "b.py", "code": "x = 1"})).await, "NOT_FOUND");
}
