(class_declaration name: (_) @derived (class_heritage (_) @base))
(field_definition property: (_) @field)
(field_definition property: (_) @typed value: [(new_expression) (array) (string)] @hint)
(formal_parameters (identifier) @local)
