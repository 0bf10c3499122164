(* Keeps a graph of 2^size nodes with random edges, and replaces each node six times on average. A step
   also redirects an old node's edge to the new one, and follows some edges. graph.wat is the same. *)

type node = Null | Node of { mutable a : node; mutable b : node; mutable items : int list }

let size = int_of_string Sys.argv.(1)
let seed = ref 1
let nodes = Array.make (1 lsl size) Null

let[@inline] pick () =
  seed := (!seed * 25214903917) + 11;
  (!seed lsr 20) land (Array.length nodes - 1)

let[@inline] any () = nodes.(pick ())
let rec items n value = if n = 0 then [] else (value + n) :: items (n - 1) value
let rec total sum = function [] -> sum | head :: tail -> total (sum + head) tail

let create value =
  let a = any () in
  let b = any () in
  Node { a; b; items = items 4 value }

let step value =
  let at = pick () in
  let old = nodes.(at) in
  let fresh = create value in
  nodes.(at) <- fresh;
  match (any (), old) with
  | Node other, Node old -> (
    other.a <- fresh;
    let next = old.a in
    (* Edges to a replaced node remain, but it keeps nothing alive. *)
    old.a <- Null;
    old.b <- Null;
    old.items <- [];
    match next with Null -> 0 | Node next -> total 0 next.items)
  | _ -> assert false

let () =
  for i = 0 to Array.length nodes - 1 do
    nodes.(i) <- create i
  done;
  let sum = ref 0 in
  for i = 6 * Array.length nodes downto 1 do
    sum := !sum + step i
  done;
  Printf.printf "%d\n" !sum
