(* n fibers are all suspended at once, and then each runs to its end. *)
type _ Effect.t += Yield : unit Effect.t

let () =
  let n = int_of_string Sys.argv.(1) and count = ref 0 in
  let waiting : (unit, unit) Effect.Deep.continuation option array = Array.make n None in
  for i = 0 to n - 1 do
    try Effect.perform Yield; incr count with effect Yield, k -> waiting.(i) <- Some k
  done;
  for i = n - 1 downto 0 do Effect.Deep.continue (Option.get waiting.(i)) () done;
  Printf.printf "%d\n" !count
