(* One fiber suspends n times, and its handler resumes it each time. *)
type _ Effect.t += Yield : unit Effect.t

let () =
  let n = int_of_string Sys.argv.(1) and count = ref 0 in
  (try for _ = 1 to n do Effect.perform Yield done
   with effect Yield, k -> incr count; Effect.Deep.continue k ());
  Printf.printf "%d\n" !count
