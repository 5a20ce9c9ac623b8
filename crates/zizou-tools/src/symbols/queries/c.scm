; What C and C++ share. For C++ it follows cpp.scm.

; Scopes
(function_definition) @scope
[(compound_statement) (for_statement) (if_statement) (while_statement) (switch_statement)] @block
(_ name: (_) @owner body: (field_declaration_list) @container)
(type_definition type: (_ body: (field_declaration_list) @container) declarator: (_) @owner)
(field_declaration_list) @container
(init_declarator declarator: (_) @declaration)

; Bindings
(function_definition declarator: (_) @function) @definition
((declaration (storage_class_specifier) @_class declarator: (_) @prototype) @definition (#eq? @_class "extern"))
(declaration declarator: (_) @variable) @definition
(field_declaration declarator: (_) @field) @definition
(type_definition declarator: (_) @type) @definition @private
[
  (struct_specifier name: (_) @type body: (_))
  (union_specifier name: (_) @type body: (_))
  (enum_specifier name: (_) @type body: (_))
  (preproc_def name: (_) @variable)
  (preproc_function_def name: (_) @function)
] @definition @private
(enumerator name: (_) @variable @private)
(parameter_declaration declarator: (_) @local)
(preproc_params (identifier) @label)
([(function_definition (storage_class_specifier) @_class) (declaration (storage_class_specifier) @_class)] @private
 (#eq? @_class "static"))

; Types of values
(declaration type: (_) @hint declarator: (_) @typed)
(field_declaration type: (_) @hint declarator: (_) @typed)
(parameter_declaration type: (_) @hint declarator: (_) @typed)

; Uses
(field_expression argument: (_) @of field: (field_identifier) @member)
[(field_designator (_) @label) (statement_identifier) @label]
(preproc_arg) @opaque
((function_declarator declarator: (identifier) @pinned) (#eq? @pinned "main"))

; Layout
(comment) @comment
((function_definition declarator: (_ declarator: (identifier) @_name)) @tail (#eq? @_name "main"))
(translation_unit (preproc_ifdef "#ifndef" "#endif" @tail) .)
