(module
  (func (@name "\1b[31mred\0aforged") (export "_start") (export "\1b]0;title\07") unreachable))
