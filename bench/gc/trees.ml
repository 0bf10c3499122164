(* Builds and counts complete binary trees of many depths, beside one that lasts. trees.wat is the same. *)

type tree = Empty | Node of tree * tree

(* Without opaque_identity, all leaves would be one constant. *)
let rec make depth =
  if depth = 0 then Node (Sys.opaque_identity Empty, Empty)
  else
    let left = make (depth - 1) in
    let right = make (depth - 1) in
    Node (left, right)

let rec count = function
  | Empty -> 0
  | Node (left, right) ->
    let n = 1 + count left in
    n + count right

let run size =
  let sum = ref (count (make (size + 1))) in
  let lasting = make size in
  let depth = ref 4 in
  while !depth <= size do
    for _ = 1 to 16 lsl (size - !depth) do
      sum := !sum + count (make !depth)
    done;
    depth := !depth + 2
  done;
  !sum + count lasting

let () = Printf.printf "%d\n" (run (int_of_string Sys.argv.(1)))
