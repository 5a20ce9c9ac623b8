; Scopes
[(method_declaration) (constructor_declaration) (compact_constructor_declaration) (lambda_expression)] @scope
[
  (block) (constructor_body) (for_statement) (enhanced_for_statement) (catch_clause)
  (try_with_resources_statement) (switch_block)
] @block
(_ name: (_) @owner body: [(class_body) (interface_body) (enum_body) (annotation_type_body)] @container)
(object_creation_expression type: (_) @owner (class_body) @container)
(class_declaration name: (_) @derived superclass: (_ (_) @base))
(_ name: (_) @derived interfaces: (_ (type_list (_) @base)))
(interface_declaration name: (_) @derived (extends_interfaces (type_list (_) @base)))
(enhanced_for_statement value: (_) @outside)
(local_variable_declaration declarator: (_ name: (_) @declaration))
(package_declaration [(identifier) (scoped_identifier)] @package)

; Bindings
[
  (class_declaration name: (_) @type)
  (interface_declaration name: (_) @type)
  (enum_declaration name: (_) @type)
  (record_declaration name: (_) @type)
  (annotation_type_declaration name: (_) @type)
] @definition
(method_declaration name: (_) @function @called) @definition
[
  (field_declaration declarator: (_ name: (_) @variable))
  (constant_declaration declarator: (_ name: (_) @variable))
] @definition
(enum_constant name: (_) @variable)
[
  (variable_declarator name: (_) @local)
  (formal_parameter name: (_) @local)
  (catch_formal_parameter name: (_) @local)
  (enhanced_for_statement name: (_) @local)
  (resource name: (_) @local)
  (instanceof_expression name: (_) @local)
  (lambda_expression parameters: (identifier) @local)
  (inferred_parameters (identifier) @local)
  (type_pattern (identifier) @local)
]

; Imports
(import_declaration [(identifier) (scoped_identifier)] @source (asterisk) @wildcard)
(import_declaration (scoped_identifier scope: (_) @source name: (_) @import @entry) .) @statement

; Types of values
((local_variable_declaration type: (_) @_type declarator: (_ name: (_) @typed value: (object_creation_expression) @hint))
 (#eq? @_type "var"))
([(local_variable_declaration type: (_) @hint declarator: (_ name: (_) @typed))
  (field_declaration type: (_) @hint declarator: (_ name: (_) @typed))]
 (#not-eq? @hint "var"))
[(formal_parameter type: (_) @hint name: (_) @typed) (enhanced_for_statement type: (_) @hint name: (_) @typed)]
(object_creation_expression type: (_) @hint) @made
(string_literal) @literal

; Uses
(method_invocation name: (_) @called)
(method_invocation object: (_) @of name: (_) @member)
(method_reference . (_) @of (identifier) @member @called)
(field_access object: (_) @of field: (identifier) @member)
(scoped_identifier scope: (_) @of name: (_) @member)
(scoped_type_identifier . (_) @of (type_identifier) @member .)
(switch_label (identifier) @key)
[
  (element_value_pair key: (_) @label)
  (labeled_statement . (identifier) @label)
  (break_statement (identifier) @label)
  (continue_statement (identifier) @label)
]
((method_declaration (modifiers) @_marks name: (_) @pinned) (#match? @_marks "@Override|\\bnative\\b"))

; Layout
[(line_comment) (block_comment)] @comment
