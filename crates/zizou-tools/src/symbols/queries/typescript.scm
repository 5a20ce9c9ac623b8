; Scopes
[
  (function_signature) (method_signature) (abstract_method_signature) (call_signature) (construct_signature)
  (index_signature) (function_type) (constructor_type)
] @scope
(_ name: (_) @owner body: [(interface_body) (enum_body)] @container)
(object_type) @container
(_ name: (_) @derived (class_heritage [(extends_clause value: (_) @base) (implements_clause (_) @base)]))
(interface_declaration name: (_) @derived (extends_type_clause (_) @base))
; These add to a module or to the global scope from outside it.
[(module body: (_) @opaque) (internal_module body: (_) @opaque) (ambient_declaration (statement_block) @opaque)]

; Bindings
[
  (function_signature name: (_) @prototype)
  (method_signature name: (_) @prototype)
  (abstract_method_signature name: (_) @prototype)
] @definition
[
  (abstract_class_declaration name: (_) @type)
  (interface_declaration name: (_) @type)
  (type_alias_declaration name: (_) @type)
  (enum_declaration name: (_) @type)
] @definition
[
  (property_signature name: (_) @field)
  (public_field_definition name: (_) @field)
  (enum_body name: (_) @variable)
  (enum_assignment name: (_) @variable)
  (required_parameter pattern: (identifier) @local)
  (optional_parameter pattern: (identifier) @local)
  (index_signature name: (_) @local)
]
(import_require_clause (identifier) @alias source: (_ (string_fragment) @source))

; Types of values
[
  (required_parameter pattern: (identifier) @typed type: (_ (_) @hint))
  (variable_declarator name: (identifier) @typed type: (_ (_) @hint))
  (public_field_definition name: (_) @typed type: (_ (_) @hint))
]
(public_field_definition name: (_) @typed value: [(new_expression) (array) (string)] @hint)

; Uses
[(nested_type_identifier module: (_) @of name: (_) @member) (nested_identifier object: (_) @of property: (_) @member)]
(method_definition (override_modifier) name: (_) @pinned)

; Layout
(ambient_declaration) @whole
