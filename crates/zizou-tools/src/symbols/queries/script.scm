; What JavaScript and TypeScript share. It follows the query for one or the other.

; Scopes
[(function_declaration) (generator_function_declaration) (function_expression) (generator_function)] @scope @detached
[(arrow_function) (method_definition) (class_static_block)] @scope
(object (method_definition) @detached)
[(statement_block) (for_statement) (for_in_statement) (catch_clause) (switch_body)] @block
(_ name: (_) @owner body: (class_body) @container)
(class_body) @container
(variable_declaration) @hoisted

; Imports
(import_statement source: (_ (string_fragment) @source)) @prefixed
(import_statement (import_clause . (named_imports (import_specifier name: (_) @entry !alias)))) @statement
(import_specifier name: (_) @import @entry !alias)
(import_specifier name: (_) @imported alias: (_) @alias)
(import_clause [(identifier) @alias (namespace_import (_) @alias)])
((call_expression function: (_) @_name arguments: (arguments . (string (string_fragment) @source))) @module
 (#any-of? @_name "require" "import"))
((variable_declarator
   name: [(identifier) @alias (object_pattern (shorthand_property_identifier_pattern) @import) (object_pattern (pair_pattern key: (_) @imported))]
   value: [
     (call_expression function: (_) @_name arguments: (_ . (string (string_fragment) @source)))
     (await_expression (call_expression function: (_) @_name arguments: (_ . (string (string_fragment) @source))))
   ])
 (#any-of? @_name "require" "import"))
((lexical_declaration . (variable_declarator name: (object_pattern (shorthand_property_identifier_pattern) @entry) value: (_) @_value) .) @statement
 (#match? @_value "^require\\("))

; Exports
(export_statement (export_clause (export_specifier name: (_) @import !alias)) source: (_ (string_fragment) @source))
(export_statement (export_clause (export_specifier name: (_) @imported alias: (_))) source: (_ (string_fragment) @source))
(export_statement (export_clause (export_specifier name: (_) @entry !alias))) @statement
(export_specifier alias: (_) @label)
(export_statement "default" declaration: (_) @default)
(export_statement) @export
((assignment_expression left: (_) @_left right: (object [
   (shorthand_property_identifier) @name @entry
   (pair key: (property_identifier) @name)
 ])) @export
 (#eq? @_left "module.exports"))
((assignment_expression left: (_) @_left right: (object (method_definition name: (_) @function) @definition))
 (#eq? @_left "module.exports"))
((expression_statement (assignment_expression
   left: (member_expression object: (_) @_object property: (_) @function)
   right: [(function_expression) (arrow_function) (class)])) @definition
 (#match? @_object "^(module\\.)?exports$"))
((member_expression object: (_) @_object property: (_) @name) (#match? @_object "^(module\\.)?exports$"))

; Bindings
[(function_declaration name: (_) @function) (generator_function_declaration name: (_) @function)] @definition
(class_declaration name: (_) @type) @definition
(class_body (method_definition name: (_) @function) @definition)
(assignment_expression left: (member_expression object: (this) property: (_) @field))
(lexical_declaration (variable_declarator name: (identifier) @function value: [(arrow_function) (function_expression)])) @definition
[
  (lexical_declaration (variable_declarator name: (identifier) @variable))
  (variable_declaration (variable_declarator name: (identifier) @variable))
] @definition
[
  (function_expression name: (_) @local)
  (arrow_function parameter: (_) @local)
  (catch_clause parameter: (identifier) @local)
  (for_in_statement kind: _ left: (identifier) @local)
  (array_pattern (identifier) @variable)
  (rest_pattern (identifier) @variable)
  (assignment_pattern left: (identifier) @variable)
  (pair_pattern value: (identifier) @variable)
  (shorthand_property_identifier_pattern) @variable
]

; Types of values
(variable_declarator name: (identifier) @typed value: [(new_expression) (array) (string)] @hint)
(assignment_expression left: (member_expression object: (this) property: (_) @typed) right: [(new_expression) (array) (string)] @hint)
(new_expression constructor: (_) @hint) @made
[(string) (template_string) (array)] @literal

; Uses
(member_expression object: (_) @of property: (_) @member)
(variable_declarator
  name: (object_pattern [
    (shorthand_property_identifier_pattern) @member @pinned
    (object_assignment_pattern left: (_) @member @pinned)
    (pair_pattern key: (_) @member)
  ])
  value: [(identifier) (this) (member_expression)] @of)
(shorthand_property_identifier) @shorthand
((member_expression object: (_) @_global property: (_) @opaque) (#any-of? @_global "window" "globalThis" "global"))
; What a promise from `import()` hands on is a module that cannot be followed.
(call_expression function: (member_expression object: (call_expression function: (import))) arguments: (_) @opaque)
((method_definition name: (_) @pinned) (#eq? @pinned "constructor"))
[(property_identifier) (private_property_identifier) (statement_identifier)] @label

; Layout
(comment) @comment
(decorator) @attribute
(program [(if_statement) (expression_statement) (export_statement (export_clause)) (export_statement value: (_))] @tail)
