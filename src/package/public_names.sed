# Prints the functions that a header declares. Only declarations start in the first column.
/^(static|typedef) /d
s/^([a-z][^(]*[ *])?(rh_[a-z0-9_]+)\(.*/\2/p
