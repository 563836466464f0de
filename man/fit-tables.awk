# Makes the tables of a page from go-md2man fit the terminal. Its version 2.0.2 wraps no cell that has markup, and breaks
# a row in two after a cell that it does wrap.

BEGIN { longest_unwrapped = 28 }

function visible_length(text) {
  gsub(/\\f./, "", text)
  return length(text)
}

function print_table(body, columns,    line, lines, row, rows, cell, wraps, l, r, c) {
  gsub(/T[{]\n|\nT[}]/, "", body)
  lines = split(body, line, "\n")
  rows = 0
  for (l = 1; l < lines; l++) {
    row[rows] = row[rows] line[l]
    if (split(row[rows], cell, "\t") < columns) continue
    for (c = 1; c <= columns; c++) if (visible_length(cell[c]) > longest_unwrapped) wraps[c] = 1
    rows++
  }
  # The columns that wrap share the width that the others leave.
  for (c = 1; c <= columns; c++) printf "%s%s", (c in wraps ? "lx" : "l"), (c < columns ? " " : ".\n")
  for (r = 0; r < rows; r++) {
    split(row[r], cell, "\t")
    for (c = 1; c <= columns; c++) {
      printf (c in wraps ? "T{\n.na\n.nh\n\\&%s\nT}%s" : "\\&%s%s"), cell[c], (c < columns ? "\t" : "\n")
    }
  }
}

part == "body" && $0 == ".TE" { print_table(body, columns); part = "" }
part == "body" { body = body $0 "\n"; next }
part == "format" { if (/\.$/) { part = "body"; body = ""; columns = gsub(/l/, "") } next }
part == "options" { part = "format" }
$0 == ".TS" { part = "options" }
{ print }
