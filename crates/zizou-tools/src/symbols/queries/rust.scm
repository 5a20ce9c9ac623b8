; Scopes
[(function_item) (function_signature_item) (closure_expression)] @scope
[(block) (match_arm) (for_expression) (if_expression) (while_expression)] @block
(impl_item type: (_) @owner body: (_) @container)
(trait_item name: (_) @owner body: (_) @container)
(for_expression value: (_) @outside)
(if_expression alternative: (_) @outside)
[(let_declaration) (let_condition)] @declaration

; Bindings. In a pattern, a name with a capital is a constant or a variant.
(function_item name: (_) @function) @definition
(function_signature_item name: (_) @prototype) @definition
[
  (struct_item name: (_) @type)
  (enum_item name: (_) @type)
  (union_item name: (_) @type)
  (trait_item name: (_) @type)
  (type_item name: (_) @type)
] @definition
[(const_item name: (_) @variable) (static_item name: (_) @variable)] @definition
(enum_item name: (_) @owner body: (_ (enum_variant name: (_) @variable)))
(struct_item name: (_) @owner body: (_ (field_declaration name: (_) @field)))
([
  (let_declaration pattern: (identifier) @local)
  (let_condition pattern: (identifier) @local)
  (for_expression pattern: (identifier) @local)
  (parameter pattern: (identifier) @local)
  (closure_parameters (identifier) @local)
  (match_pattern . (identifier) @local)
  (tuple_pattern (identifier) @local)
  (tuple_struct_pattern type: (_) (identifier) @local)
  (slice_pattern (identifier) @local)
  (or_pattern (identifier) @local)
  (ref_pattern (identifier) @local)
  (mut_pattern (identifier) @local)
  (reference_pattern (identifier) @local)
  (captured_pattern (identifier) @local)
  (field_pattern pattern: (identifier) @local)
] (#match? @local "^[^A-Z]"))
(shorthand_field_identifier) @local

; Imports
(scoped_use_list path: (_) @source list: (_) @prefixed)
(use_declaration argument: (scoped_identifier path: (_) @source name: (_) @import @entry)) @statement
(use_declaration argument: (scoped_use_list list: (use_list (identifier) @entry))) @statement
(use_list (identifier) @import @entry)
(use_list (scoped_identifier path: (_) @source name: (_) @import @entry))
(use_as_clause path: [(identifier) @imported (scoped_identifier path: (_) @source name: (_) @imported)])
(use_as_clause path: (_) @source alias: (_) @alias)
(use_wildcard (_) @source) @wildcard

; Types of values
(parameter pattern: (identifier) @typed type: (_) @hint)
(let_declaration pattern: (identifier) @typed type: (_) @hint)
(let_declaration pattern: (identifier) @typed value: [(call_expression) (struct_expression) (string_literal)] @hint)
(field_declaration name: (_) @typed type: (_) @hint)
(function_item name: (_) @typed return_type: (_) @hint)
[(call_expression function: (_) @hint) (struct_expression name: (_) @hint)] @made
[(string_literal) (array_expression)] @literal

; Uses. Fields are named apart from methods.
[(scoped_identifier path: (_) @of name: (_) @member) (scoped_type_identifier path: (_) @of name: (_) @member)]
(call_expression function: (field_expression value: (_) @of field: (_) @member))
(generic_function function: (field_expression value: (_) @of field: (_) @member))
(shorthand_field_initializer (identifier) @shorthand)
[
  (field_identifier) @label
  (lifetime (identifier) @label)
  (label (identifier) @label)
  (attribute (identifier) @label)
  (mod_item name: (_) @label)
  (macro_invocation macro: (identifier) @label)
  (macro_definition name: (_) @label)
  (type_binding name: (_) @label)
]
(macro_rule) @opaque
((attribute arguments: (_) @opaque) @_all (#not-match? @_all "^(cfg|doc|allow|expect|warn|deny|deprecated)\\b"))
(token_tree (string_literal (string_content) @format))
((attribute_item) @_mark . (function_item name: (_) @pinned) (#match? @_mark "no_mangle|proc_macro"))
(impl_item trait: (_) body: (_ (_ name: (_) @pinned)))
(trait_item body: (_ (_ name: (_) @pinned)))
(foreign_mod_item body: (_ (_ name: (_) @pinned)))

; Layout
([(line_comment) (block_comment)] @comment (#not-match? @comment "^/[/*]!"))
(attribute_item) @attribute
((source_file (mod_item name: (_) @_name body: (_)) @tail) (#match? @_name "^tests?$"))
