//! The errors of layout that Python refuses and its tree-sitter grammar lets pass.

use tree_sitter::{Node, Tree};

/// The first statement or clause that is empty, unfinished, or out of line with its neighbours.
pub(super) fn first_misplaced(tree: &Tree) -> Option<Node<'_>> {
    let (mut pending, mut found) = (vec![tree.root_node()], Vec::new());
    while let Some(node) = pending.pop() {
        let parts: Vec<_> = node.named_children(&mut node.walk()).filter(|part| !part.is_extra()).collect();
        found.extend(misplaced_part(node, &parts));
        pending.extend(parts.into_iter().filter(holds_statements));
    }
    found.into_iter().min_by_key(Node::start_byte)
}

fn holds_statements(node: &Node<'_>) -> bool {
    node.kind() == "block" || ["_statement", "_definition", "_clause"].iter().any(|end| node.kind().ends_with(end))
}

fn misplaced_part<'t>(node: Node<'t>, parts: &[Node<'t>]) -> Option<Node<'t>> {
    let column = |node: &Node<'_>| node.start_position().column;
    let is_handler = |part: &Node<'_>| part.kind().starts_with("except") || part.kind() == "finally_clause";
    match node.kind() {
        "module" => out_of_line(parts, 0),
        "block" => parts.first().map_or(Some(node), |first| out_of_line(parts, column(first))),
        "try_statement" if !parts.iter().any(is_handler) => Some(node),
        _ => {
            let is_branch =
                |part: &&Node<'_>| is_handler(part) || ["elif_clause", "else_clause"].contains(&part.kind());
            parts.iter().filter(is_branch).find(|branch| column(branch) != column(&node)).copied()
        }
    }
}

/// The first of `statements` that begins a line anywhere but at `column`.
fn out_of_line<'t>(statements: &[Node<'t>], column: usize) -> Option<Node<'t>> {
    let mut last_row = None;
    statements.iter().copied().find(|statement| {
        let start = statement.start_position();
        let begins_line = last_row.replace(statement.end_position().row) != Some(start.row);
        begins_line && start.column != column
    })
}

#[cfg(all(test, feature = "grammars"))]
mod tests {
    use crate::syntax_error;

    #[test]
    fn what_python_refuses_is_an_error() {
        for source in [
            "def f():\nreturn 1\n",
            "def f():\n    # later\n",
            "x = 1\n    y = 2\n",
            "def f():\n    x = 1\n      y = 2\n",
            "def f():\n    x = 1\n  y = 2\n",
            "try:\n    x = 1\ny = 2\n",
        ] {
            assert!(syntax_error("a.py".as_ref(), source.as_bytes()).is_some(), "{source}");
        }
    }

    #[test]
    fn what_python_allows_is_none() {
        for source in [
            "",
            "x = 1; y = 2\nif x: y = 3; z = 4\nelse: pass\n",
            "class A:\r\n\t@property\r\n\tdef f(self):\r\n  # aside\r\n\t\treturn (1,\r\n  2)\r\n",
            "async def f():\n    async for x in y:\n        pass\n    else:\n        ...\n",
            "try:\n    pass\nexcept* E:\n    pass\ntry:\n    pass\nfinally:\n    pass\n",
            "match x:\n    case 1:\n        pass\n    case _:\n        pass\n",
        ] {
            assert_eq!(syntax_error("a.py".as_ref(), source.as_bytes()), None, "{source}");
        }
    }
}
