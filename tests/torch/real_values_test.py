"""PyTorch under `exec`, with real values."""

import os
import subprocess
import sys
import unittest
from pathlib import Path

from support import HERE, JOBS, REHEARSE, SCRATCH, forked, line_of, loss_in, over_gloo, rehearse


class Case(unittest.TestCase):
    def assert_passes(self, run):
        self.assertEqual((run["status"], run["findings"]), (0, []), run["output"])

    def assert_fails(self, run, pattern):
        self.assertEqual((run["status"], run["outcome"]), (1, "error"), run)
        self.assertRegex(run["message"], pattern)

    def assert_finds(self, run, kinds, culprit, line):
        self.assertEqual(run["status"], 1, run)
        finding = run["findings"][0]
        self.assertIn(finding["kind"], kinds.split(), finding)
        self.assertEqual(finding["culprits"], [culprit], finding)
        self.assertIn(line, finding["message"])


class Training(Case):
    def test_each_parallelism_gives_the_loss_of_gloo(self):
        kinds = {"ddp": 2, "ddp-hook": 2, "ddp-static": 2, "fsdp": 3, "hsdp": 4, "tp": 4, "pipeline": 3, "experts": 3}
        for kind, ranks in kinds.items():
            with self.subTest(kind):
                expected = loss_in(over_gloo(ranks, "train.py", kind))
                for wrapper in ([], ["ahead.py"]) if kind in ("ddp", "fsdp", "pipeline") else ([],):
                    self.assert_passes(run := rehearse(forked(ranks, *wrapper, "train.py", kind)))
                    self.assertAlmostEqual(loss_in(run["output"]), expected, places=4)

    def test_a_skipped_backward_pass_names_its_rank(self):
        for kind, ranks, line in (
            ("ddp", 3, "backward"),
            ("fsdp", 3, "backward"),
            ("tp", 4, "backward"),
            ("experts", 3, "exchange"),
            ("pipeline", 3, "step"),
        ):
            with self.subTest(kind):
                run = rehearse(forked(ranks, "train.py", kind, "skip", 1))
                self.assert_finds(run, "mismatch deadlock", 1, line_of("train.py", line))


class Features(Case):
    def test_healthy_jobs_pass(self):
        pairs = "mixed devices training batch_norm attention checkpoints first_fsdp running_ahead columns".split()
        for name, ranks in {"collectives": 3, **dict.fromkeys(pairs, 2)}.items():
            with self.subTest(name):
                self.assert_passes(rehearse(forked(ranks, "features.py", name)))

    def test_a_host_that_is_ahead_may_free_a_storage(self):
        self.assert_passes(rehearse(forked(2, "ahead.py", "features.py", "first_fsdp")))


class Faults(Case):
    def test_each_names_its_rank_and_line(self):
        for kind, names in (
            ("mismatch", "swapped branch_on_loss"),
            ("deadlock", "branch_on_rank missing_group missing_send missing_first_send across_libraries exits"),
            ("race", "no_wait no_future_wait no_stream_wait early_read"),
        ):
            for name in names.split():
                with self.subTest(name):
                    self.assert_finds(rehearse(forked(3, "faults.py", name)), kind, 1, line_of("faults.py", name))

    def test_a_rank_that_fails_is_named(self):
        message = f"device 1, at {line_of('faults.py', 'raises')}: raised ValueError: the data ran out"
        self.assert_fails(run := rehearse(forked(3, "faults.py", "raises")), message)
        self.assert_finds(run, "device_lost", 1, line_of("faults.py", "raises"))
        self.assert_fails(rehearse(forked(3, "faults.py", "is_killed")), "device 1 .* died of signal 9")

    def test_what_a_gpu_would_refuse_is_named(self):
        for name, what in (
            ("same_gpu", "Duplicate GPU"),
            ("two_gpus", "got cuda:0 and cuda:1"),
            ("host_labels", "got cuda:1 and cpu"),
            ("host_term", "got cuda:1 and cpu"),
            ("transposed", "must be contiguous"),
        ):
            with self.subTest(name):
                run = rehearse(forked(2, "faults.py", name))
                self.assert_fails(run, f"device 1, at {line_of('faults.py', name)}: .*{what}")

    def test_a_rank_that_never_comes_is_named(self):
        run = rehearse(forked(2, "faults.py", "stays_away"), "--timeout", "5s")
        self.assert_finds(run, "deadlock", 1, line_of("faults.py", "stays_away"))

    def test_sends_are_not_buffered(self):
        [finding] = rehearse(forked(2, "faults.py", "both_send"))["findings"]
        self.assertEqual((finding["kind"], finding["source"]), ("deadlock", line_of("faults.py", "both_send")))

    def test_races_can_be_left_out(self):
        self.assert_passes(rehearse(forked(2, "faults.py", "no_wait"), "--no-races"))

    def test_what_cannot_run_is_refused_by_name(self):
        names = {"graph": "CUDA graphs", "gpu_operator": "_fused_dropout", "gpu_function": "caching_allocator_alloc"}
        for name, what in names.items():
            with self.subTest(name):
                run = rehearse(forked(1, "faults.py", name))
                self.assertEqual(run["status"], 3, run)
                del run["output"]
                self.assertIn(what, str(run))
                self.assertIn(line_of("faults.py", name), str(run))


class Launchers(Case):
    def test_torchrun_listens_only_on_the_loopback(self):
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", 2]
        self.assert_passes(run := rehearse([*torchrun, JOBS / "ports.py"]))
        self.assertIn("listening on {'127.0.0.1'}", run["output"])

    def test_the_guide_and_the_readme_hold(self):
        pages = [HERE.parents[1] / page for page in ("README.md", "docs/guides/ci-gate.md")]
        guide = [sys.executable, HERE.parent / "guides/run", *pages]
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        subprocess.run([*guide, "--build", REHEARSE.parent], env=os.environ | {"PATH": path}, check=True)

    def test_a_spawned_rank_that_raises_is_named(self):
        run = rehearse([sys.executable, JOBS / "spawn.py"], "--devices", 2)
        self.assert_fails(run, f"device 1, at {line_of('spawn.py', 'raises')}: raised ValueError")

    def test_a_pytorch_that_the_adapter_does_not_fit_is_refused(self):
        folder = SCRATCH / "old"
        folder.mkdir()
        (folder / "torch.py").write_text("__version__ = '0.4'\n")
        run = rehearse([sys.executable, "-c", "import torch"], PYTHONPATH=str(folder))
        self.assertEqual(run["status"], 3, run)
        self.assertIn("cannot run PyTorch 0.4", str(run["expectations"]))

    def test_other_programs_keep_their_sitecustomize_and_load_no_pytorch(self):
        folder = SCRATCH / "site"
        folder.mkdir()
        (folder / "sitecustomize.py").write_text("greeting = 'hello'\n")
        program = "import sitecustomize, sys; print(sitecustomize.greeting, 'torch' in sys.modules)"
        self.assertIn("hello False", rehearse([sys.executable, "-c", program], PYTHONPATH=str(folder))["output"])
