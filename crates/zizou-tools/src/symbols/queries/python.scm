; Scopes
[
  (function_definition) (lambda)
  (list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)
] @scope
(class_definition name: (_) @owner body: (_) @container)
((class_definition name: (_) @derived superclasses: (argument_list [(identifier) (attribute) (subscript)] @base))
 (#not-match? @base "^(object$|(abc\\.)?ABC$|(typing\\.)?Generic\\[)"))
(function_definition parameters: (_) @outside)
(function_definition return_type: (_) @outside)
(lambda parameters: (_) @outside)
(_ body: (_) . (for_in_clause right: (_) @outside))

; Bindings
[(global_statement (identifier) @outer) (nonlocal_statement (identifier) @outer)]
(function_definition name: (_) @function) @definition
(class_definition name: (_) @type) @definition
(expression_statement (assignment left: (identifier) @variable)) @definition
((assignment left: (attribute object: (identifier) @_self attribute: (_) @field)) (#any-of? @_self "self" "cls"))
[
  (assignment left: (identifier) @variable)
  (augmented_assignment left: (identifier) @variable)
  (named_expression name: (identifier) @variable)
  (for_statement left: (identifier) @variable)
  (pattern_list (identifier) @variable)
  (tuple_pattern (identifier) @variable)
  (list_pattern (identifier) @variable)
  (as_pattern_target (identifier) @variable)
  (case_pattern (dotted_name . (identifier) @variable .))
]
[
  (parameters (identifier) @local)
  (lambda_parameters (identifier) @local)
  (typed_parameter . (identifier) @local)
  (default_parameter name: (identifier) @local)
  (typed_default_parameter name: (identifier) @local)
  (list_splat_pattern (identifier) @local)
  (dictionary_splat_pattern (identifier) @local)
  (for_in_clause left: (identifier) @local)
]

; Imports
(import_from_statement name: (dotted_name (identifier) @import @entry)) @statement
(import_from_statement name: (aliased_import name: (_ (identifier) @imported)))
(wildcard_import) @wildcard
(import_statement name: (dotted_name . (identifier) @alias @source))
(aliased_import name: (_) @source alias: (_) @alias)
(import_from_statement module_name: (_) @source) @prefixed
[
  (import_statement name: (dotted_name (identifier) @label))
  (import_statement name: (aliased_import name: (dotted_name (identifier) @label)))
  (import_from_statement module_name: (dotted_name (identifier) @label))
  (relative_import (dotted_name (identifier) @label))
]
((_ left: (identifier) @_all right: (_ (string (string_content) @name @entry))) (#eq? @_all "__all__"))

; Types of values
(typed_parameter . (identifier) @typed type: (_) @hint)
(typed_default_parameter name: (_) @typed type: (_) @hint)
(function_definition name: (_) @typed return_type: (_) @hint)
(assignment left: [(identifier) @typed (attribute attribute: (_) @typed)] type: (_) @hint)
(assignment
  left: [(identifier) @typed (attribute attribute: (_) @typed)]
  right: [(call) (string) (list) (dictionary) (set)] @hint)
(call function: (_) @hint) @made
[(string) (list) (dictionary) (set) (tuple)] @literal

; Uses
(attribute object: (_) @of attribute: (_) @member)
((type (string (string_content) @name)) (#match? @name "^\\w+$"))
(type (string (string_content) @opaque))
[(keyword_argument name: (_) @label) (keyword_pattern . (identifier) @label)]
((function_definition name: (_) @pinned) (#match? @pinned "^__.+__$"))
; pytest hands a fixture to every parameter of its name.
((decorated_definition (decorator) @_mark definition: (_ name: (_) @pinned)) (#match? @_mark "\\b(fixture|override)\\b"))

; Layout
((comment) @comment (#not-match? @comment "^#!|coding[:=]"))
(decorator) @attribute
(module [(if_statement) (for_statement) (while_statement) (expression_statement (call))] @tail)
