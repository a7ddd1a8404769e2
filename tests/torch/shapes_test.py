"""PyTorch under `exec --shapes-only`, and the scenarios that `-o` writes."""

import json
import re
import subprocess
import sys
import unittest

from support import JOBS, REHEARSE, SCRATCH, forked, line_of, rehearse

SCENARIO = SCRATCH / "shapes.yaml"


def played(ranks, script, *words, alive=32):
    """With fewer `alive` than ranks, they guess each other's values, as they do in a large job."""
    python, *launch = forked(1, "fork_server.py", JOBS / script, *words)
    options = ("--shapes-only", "--devices", ranks, "-o", SCENARIO)
    return rehearse([python, "-I", *launch], *options, REHEARSE_RANKS_ALIVE=str(alive))


def on_scenario(*words):
    done = subprocess.run([REHEARSE, *words, SCENARIO, "--json"], capture_output=True, cwd=SCRATCH, check=False)
    return json.loads(done.stdout) | {"status": done.returncode}


class Case(unittest.TestCase):
    maxDiff = 4000

    def assert_passes(self, run):
        self.assertEqual((run["status"], run["findings"]), (0, []), run)

    def assert_finds(self, run, kinds, culprit, line):
        self.assertEqual(run["status"], 1, run)
        finding = run["findings"][0]
        self.assertIn(finding["kind"], kinds.split(), finding)
        self.assertEqual(finding["culprits"], [culprit], finding)
        self.assertIn(line, finding["message"])


class BothModes(Case):
    def test_they_write_the_same_scenario(self):
        for ranks, *job in (
            (2, "train.py", "ddp"),
            (2, "train.py", "fsdp"),
            (4, "train.py", "tp"),
            (3, "train.py", "pipeline"),
            (2, "transformer.py", "ddp", 32, 1, 16, 0.1),
        ):
            with self.subTest(job):
                self.assert_passes(rehearse(forked(ranks, *job), "-o", SCENARIO))
                with_values = SCENARIO.read_text().partition("\nmemory:")[0]  # real values are held a little longer
                self.assert_passes(played(ranks, *job))
                self.assertEqual(SCENARIO.read_text().partition("\nmemory:")[0], with_values)
        attention = re.findall(r"attention: \{length: 16, heads: 8, head_size: 4, causal: true(.*)", with_values)
        self.assertIn(line_of("transformer.py", "attention"), attention[0])
        self.assertIn("backward: true", attention[1])
        self.assertNotIn("batch: 8", with_values)  # as the CPU's products for attention would have

    def test_a_scenario_repeats_a_hang_with_values(self):
        line = line_of("faults.py", "branch_on_rank")
        self.assert_finds(rehearse(forked(3, "faults.py", "branch_on_rank"), "-o", SCENARIO), "deadlock", 1, line)
        self.assert_finds(on_scenario("run"), "deadlock", 1, line)


class Values(Case):
    def test_what_is_only_printed_does_not_count(self):
        self.assert_passes(run := played(2, "values.py", "printed"))
        self.assertIn("? ? ? ? [?, ?] tensor(?, size=(2,))", run["output"])

    def test_small_values_cross_ranks(self):
        for alive in (32, 2):
            with self.subTest(alive):
                self.assert_passes(run := played(4, "values.py", "exchanged", alive=alive))
                self.assertEqual(run["output"].count("is done"), 4)
        self.assert_passes(played(3, "values.py", "gloo"))

    def test_each_line_that_an_unknown_value_could_steer_is_named(self):
        run = played(3, "values.py", "steered")
        self.assertEqual(run["status"], 3, run)
        for comment in ("tensor", "number", "collective", "pickle", "size"):
            self.assertIn(line_of("values.py", comment), json.dumps(run["expectations"]))

    def test_an_unknown_value_steers_in_no_way_unseen(self):
        for name, comments in (
            ("python", "generator tuples identity parsed text"),
            ("numpy", "ufunc caught suppressed shared"),
            ("pytorch", "statistics dlpack scalars"),
        ):
            run = played(1, "values.py", f"hidden_by_{name}")
            self.assertEqual(run["status"], 3, run)
            for comment in comments.split():
                self.assertIn(line_of("values.py", comment), json.dumps(run["expectations"]), comment)

    def test_what_pytorch_itself_reads_does_not_count(self):
        self.assert_passes(played(2, "values.py", "libraries"))

    def test_a_library_that_reads_the_rank_is_imported_by_each(self):
        package = SCRATCH / "site-packages/ranked"
        package.mkdir(parents=True)
        (package / "part.py").write_text("")
        (package / "__init__.py").write_text("import os, ranked.part\nRANK = int(os.environ['RANK'])\nranked.part\n")
        self.assert_passes(played(3, "values.py", "imported"))

    def test_ranks_may_wait_for_files_and_end_abruptly(self):
        self.assert_passes(played(2, "values.py", "polled"))

    def test_the_default_type_may_be_a_gpus(self):
        self.assert_passes(played(1, "values.py", "default_type"))

    def test_experts_are_inconclusive(self):
        run = played(2, "train.py", "experts")
        self.assertEqual(run["status"], 3, run)
        self.assertIn("the shape of bincount", json.dumps(run["expectations"]))

    def test_checkpoints_without_values_leave_the_disk_as_it_was(self):
        (SCRATCH / "kept.pt").write_text("trained")
        self.assert_passes(played(3, "values.py", "resumed", alive=2))
        self.assert_passes(played(2, "values.py", "loaded"))
        self.assertEqual((SCRATCH / "kept.pt").read_text(), "trained")
        self.assertFalse((SCRATCH / "hollow.pt").exists())


class Faults(Case):
    def test_a_skipped_backward_pass_names_its_rank(self):
        line = line_of("train.py", "backward")
        self.assert_finds(played(5, "train.py", "ddp", "skip", 3, alive=2), "mismatch deadlock", 3, line)
        self.assert_finds(on_scenario("run"), "mismatch deadlock", 3, line)
        self.assertEqual(on_scenario("check")["status"], 1)

    def test_races_and_mismatches(self):
        for name in ("swapped", "no_wait", "no_stream_wait", "early_read"):
            with self.subTest(name):
                kind = "mismatch" if name == "swapped" else "race"
                self.assert_finds(played(3, "faults.py", name), kind, 1, line_of("faults.py", name))

    def test_a_value_that_never_comes_is_a_hang(self):
        for alive in (32, 2):
            with self.subTest(alive):
                run = played(3, "values.py", "skipped", alive=alive)
                self.assert_finds(run, "deadlock", 2, line_of("values.py", "skipped"))

    def test_a_rank_that_fails_is_named(self):
        run = played(3, "values.py", "raises", alive=2)
        self.assertEqual(run["status"], 1, run)
        self.assertIn(f"rank 1 at {line_of('values.py', 'raises')}: raised ValueError", run["message"])
        self.assert_finds(run, "device_lost", 1, line_of("values.py", "raises"))
        self.assertIn("rank 1: it died of signal 9", played(2, "faults.py", "is_killed")["message"])
        self.assertIn(f"rank 1 at {line_of('faults.py', 'gives_up')}", played(2, "faults.py", "gives_up")["message"])
        self.assertRegex(played(2, "faults.py", "same_gpu")["message"], "rank 1 at faults.py.*Duplicate GPU")


class Scale(Case):
    def test_torchrun_with_a_model_larger_than_memory(self):
        # Each of two ranks has half of 6.6 billion parameters in f32, their gradients, and two moments.
        width, layers = 8192, 7
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes", 2, "--nproc-per-node", 1]
        job = [JOBS / "transformer.py", "fsdp", width, layers, 8192]
        self.assert_passes(rehearse(torchrun + job, "--shapes-only", "-o", SCENARIO))
        text = SCENARIO.read_text()
        state = (13 * layers + 8) * width**2 * 16 // 2
        self.assertTrue(state < int(re.search(r"^memory: (\d+)", text, re.MULTILINE)[1]) < 1.6 * state)
        self.assertLess(text.count("attention:"), 2 * layers)  # of 4 a layer, since the layers are loops
        self.assert_passes(on_scenario("run"))
        self.assertEqual(
            on_scenario("run", "--backend", "sim", "--machine", "v100")["findings"][0]["kind"], "out_of_memory"
        )
