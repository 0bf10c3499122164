(* n fibers in turn start, suspend once and end. *)
type _ Effect.t += Yield : unit Effect.t

let () =
  let n = int_of_string Sys.argv.(1) and count = ref 0 in
  for _ = 1 to n do
    try Effect.perform Yield; incr count with effect Yield, k -> Effect.Deep.continue k ()
  done;
  Printf.printf "%d\n" !count
