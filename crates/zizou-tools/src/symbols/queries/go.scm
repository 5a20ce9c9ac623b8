; Scopes
[(function_declaration) (method_declaration) (func_literal) (function_type) (method_elem)] @scope
[
  (block) (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement)
  (expression_case) (type_case) (default_case) (communication_case)
] @block
(type_spec name: (_) @owner type: [(struct_type) (interface_type)] @container)
(type_switch_statement value: (_) @outside)
[(short_var_declaration) (var_spec) (const_spec) (range_clause) (receive_statement)] @declaration
(package_clause (package_identifier) @package @label)

; Bindings. A constant in a group may take its value from its place, so it has no text of its own.
(function_declaration name: (_) @function) @definition
(method_declaration receiver: (_ (parameter_declaration type: (_) @owner)) name: (_) @function) @definition
(method_elem name: (_) @prototype) @definition
[(type_spec name: (_) @type) (type_alias name: (_) @type)] @definition
(var_spec (identifier) @variable) @definition
((const_declaration (const_spec (identifier) @variable value: (_)) @definition) @_all (#not-match? @_all "\\biota\\b"))
(const_spec (identifier) @variable)
(field_declaration (field_identifier) @field)
[
  (parameter_declaration (identifier) @local)
  (variadic_parameter_declaration (identifier) @local)
  (short_var_declaration left: (_ (identifier) @local))
  (range_clause left: (_ (identifier) @local) ":=")
  (receive_statement left: (_ (identifier) @local) ":=")
  (type_switch_statement alias: (_ (identifier) @local))
]

; Imports. A package with no alias goes by the end of its path.
(import_spec !name path: (_ (interpreted_string_literal_content) @alias @source))
(import_spec name: (package_identifier) @alias path: (_ (interpreted_string_literal_content) @source))
(import_spec name: (dot) @wildcard path: (_ (interpreted_string_literal_content) @source))

; Types of values
(parameter_declaration (identifier) @typed type: (_) @hint)
(field_declaration (field_identifier) @typed type: (_) @hint)
(var_spec (identifier) @typed type: (_) @hint)
(short_var_declaration
  left: (_ . (identifier) @typed)
  right: (_ . [(call_expression) @hint (composite_literal) @hint (unary_expression operand: (composite_literal) @hint)]))
(function_declaration name: (_) @typed result: [(parameter_list . (parameter_declaration type: (_) @hint)) (type_identifier) @hint (pointer_type) @hint])
[(call_expression function: (_) @hint) (composite_literal type: (_) @hint)] @made

; Uses
[(selector_expression operand: (_) @of field: (_) @member) (qualified_type package: (_) @of name: (_) @member)]
(keyed_element key: (_ (identifier) @key))
; An embedded type gives its name to a field.
(field_declaration !name type: [(type_identifier) @pinned (qualified_type name: (_) @pinned)])
((function_declaration name: (_) @pinned) (#any-of? @pinned "main" "init"))

; Layout
([(type_declaration) (var_declaration) (const_declaration)] @whole (#not-match? @whole "^\\w+\\s*\\("))
((comment) @comment (#not-match? @comment "^//go:build"))
