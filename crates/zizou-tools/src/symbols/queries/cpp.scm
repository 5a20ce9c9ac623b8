; Scopes
(lambda_expression) @scope
[(for_range_loop) (catch_clause)] @block
(namespace_definition name: (_) @owner body: (_) @container)
(enum_specifier ["class" "struct"] name: (_) @owner body: (_) @container)
(_ name: (_) @derived (base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base))
(for_range_loop right: (_) @outside)

; Bindings
[(class_specifier name: (_) @type body: (_)) (alias_declaration name: (_) @type)] @definition @private
[
  (optional_parameter_declaration declarator: (_) @local)
  (for_range_loop declarator: (_) @local)
  (structured_binding_declarator (identifier) @local)
]

; Imports
(using_declaration "namespace" (_) @source) @wildcard
(using_declaration (qualified_identifier scope: (_) @source name: (identifier) @import @entry)) @statement

; Types of values
(declaration type: (placeholder_type_specifier) declarator: (init_declarator declarator: (_) @typed value: [(call_expression) (new_expression)] @hint))
(for_range_loop type: (_) @hint declarator: (_) @typed)
[(call_expression function: (_) @hint) (new_expression type: (_) @hint)] @made

; Uses. A qualified name nests to the right, so each part is a member of the one before it.
(qualified_identifier scope: (_) @of name: [
  (identifier) @member
  (type_identifier) @member
  (qualified_identifier scope: (namespace_identifier) @member)
  (template_type name: (_) @member)
  (template_function name: (_) @member)
])
(field_expression argument: (_) @of field: (template_method name: (_) @member))
(namespace_definition name: (_) @label)
(friend_declaration) @opaque
(function_declarator declarator: (_) @pinned (virtual_specifier))

; Layout
(template_declaration) @whole
