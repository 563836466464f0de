# Takes tshark's JSON, and prints a line for each field of each vector in $file: "same NAME FIELD", or how they differ.

def digits: ltrimstr("0x") | gsub(":"; "") | sub("^0+"; "");
def number:
  if startswith("0x") then reduce (digits | explode[]) as $c (0; 16 * . + $c - (if $c > 57 then 87 else 48 end))
  else tonumber end;

def wanted:
  .fields
  | (if .ses.list != null then .ses.response_opcode = .ses.opcode | del(.ses.opcode) else . end)
  | [paths(scalars) as $path | {key: ("uet." + ($path | join("."))), value: getpath($path)}]
  # Neither note may appear.
  + [{key: "uet.malformed", value: ""}, {key: "uet.bad_crc", value: ""}];

def matches($wanted):
  if $wanted == "" then . == null
  elif . == null then false
  elif $wanted | type == "number" then number == $wanted
  elif $wanted | startswith("0x") then digits == ($wanted | digits)
  else gsub(":"; "") == $wanted end;

[$file[0].vectors, .] | transpose[]
| .[0].name as $name
| ([.[1] | .. | objects | to_entries[] | select(.value | type == "string")] | from_entries) as $shown
| .[0] | wanted[] as $field
| if $shown[$field.key] | matches($field.value) then "same \($name) \($field.key)"
  else "different \($name) \($field.key): \($shown[$field.key]) instead of \($field.value)" end
