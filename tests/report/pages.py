"""What a browser shows of the pages that `rehearse report` writes. Start it through `browser`."""

import itertools
import json
import os
import pathlib
import re
import sqlite3
import subprocess
import tempfile
import unittest
from typing import Any

from chromium import Chromium

SCENARIOS = pathlib.Path(__file__).resolve().parents[2] / "scenarios"
HOSTILE = "</script><img src=x onerror=alert(1)><!--<script>"

# Device 0 waits 1 ms for device 1, and then they exchange data.
LATE = """scenario: 1
devices: 2
buffers: {x: {count: 64000000}}
thunks:
  - compute: {time: 1ms, when: device == 1}
  - all_reduce: {in: x, name: gradients}
"""

# No two kernels take the same time, and at the end device 1 is missing.
UNEVEN = """scenario: 1
devices: 2
buffers: {x: {count: 1}}
thunks:
  - all_reduce: {in: x}
  - repeat: {times: 70000, as: turn, do: [compute: {time: 100us + turn}]}
  - all_reduce: {in: x, when: device == 0}
"""

# The rows of the first run's timeline.
ROWS = ("readTimeline(Object.values(JSON.parse(document.getElementById('data').textContent)"
        ".details)[0]).rows")

# It hangs only if a send waits for its receiver, as it does under two harsher assumptions.
MAY_HANG = """scenario: 1
devices: 2
assume: {send_buffering: 1MiB, first_use_blocks_host: false}
buffers: {x: {count: 1, init: 1}}
thunks: [send: {in: x, peer: 1 - device}, recv: {out: x, peer: 1 - device}]
"""

HOSTILE_SCENARIO = """scenario: 1
name: NAME
# COMMENT
devices: 2
thunks:
  - compute: {time: 1ms, name: NAME}
  - barrier: {name: NAME, when: device == 0}
""".replace("NAME", json.dumps(HOSTILE)).replace("COMMENT", HOSTILE)

# Made-up figures in the layout of nccl-tests.
MEASURED = """# Collective test starting: all_reduce_perf
#  size count type redop root time algbw busbw #wrong time algbw busbw #wrong
   1048576   262144 float sum -1 104.86 10.00  17.50 0 104.86 10.00  17.50 0
  16777216  4194304 float sum -1 167.77 100.0 175.00 0 167.77 100.0 175.00 0
 268435456 67108864 float sum -1 1342.2 200.0 350.00 0 1342.2 200.0 350.00 0
"""


class Pages(unittest.TestCase):
    browser: Chromium

    @classmethod
    def setUpClass(cls) -> None:
        profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        cls.addClassCleanup(profile.cleanup)
        cls.browser = Chromium(pathlib.Path(profile.name))
        cls.addClassCleanup(cls.browser.close)

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)
        self.page = self.folder / "report.html"

    def tearDown(self) -> None:
        if folder := os.environ.get("SCREENSHOTS"):
            os.makedirs(folder, exist_ok=True)
            self.browser.photograph("body", pathlib.Path(folder, f"{self._testMethodName}.png"))
        self.assertEqual(self.browser.complaints, [])
        self.assertEqual([url for url in self.browser.requests if url != self.page.as_uri()], [])
        self.assertNotRegex(self.browser.evaluate("document.querySelector('main').outerHTML"),
                            r"NaN|undefined|Infinity|\[object")

    def rehearse(self, *arguments: Any, status: int = 0) -> str:
        done = subprocess.run(["rehearse", *arguments], cwd=self.folder, capture_output=True,
                              errors="replace", check=False)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout

    def simulate(self, scenario: str, *arguments: Any, status: int = 0) -> list[Any]:
        """`scenario` is an example's path, or a text."""
        path = self.folder / "job.yaml" if "\n" in scenario else SCENARIOS / scenario
        if "\n" in scenario:
            path.write_text(scenario)
        printed = self.rehearse("run", path, "--backend", "sim", "--json", *arguments,
                                status=status)
        return [json.loads(line) for line in printed.splitlines()]

    def alter(self, sql: str) -> None:
        database = sqlite3.connect(self.folder / "results/rehearse.db")
        database.executescript(sql)
        database.close()

    def show(self, **view: Any) -> None:
        self.rehearse("report", "-o", self.page)
        self.assertLess(self.page.stat().st_size, 5_000_000)
        self.browser.open(self.page, **view)

    def each(self, selector: str, expression: str = "node.textContent") -> Any:
        return self.browser.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(node => {expression})")

    def text(self, selector: str) -> str:
        return " ".join(self.each(selector)).replace("\xa0", " ")

    def boxes(self, selector: str) -> Any:
        return self.each(selector, "node.getBoundingClientRect().toJSON()")

    def edges(self, selector: str) -> list[str]:
        return sorted(self.each(selector, "node.dataset.from + '>' + node.dataset.to"))

    def test_layouts_are_plotted_by_time_and_memory(self) -> None:
        printed = self.rehearse("plan", "--model=llama3-8b", "--devices=8", "--sequence=4096",
                                "--global-batch=8", "--tp=1,2", "--pp=1", "--cp=1",
                                "--sharding=none,zero1,zero3", "--recompute=none,full",
                                "--micro-batch=1", "--top=12", "--json")
        rows = [json.loads(line) for line in printed.splitlines()]
        self.show()
        boxes = self.each("#layouts .chart a", "node.getBoundingClientRect().toJSON()")
        for key, side, sign in (("memory_bytes", "x", 1), ("time_us", "y", -1)):
            places = [sign * box[side] for _, box in sorted(
                zip((row[key] for row in rows), boxes, strict=True), key=lambda pair: pair[0])]
            self.assertEqual(places, sorted(places))
        self.assertEqual(self.each("#layouts .chart a", "!node.classList.contains('simulated')"),
                         [row["fits"] for row in rows])
        self.assertIn("does not fit", self.text("#layouts .legend"))
        self.assertEqual(self.each("#sweeps figure"), [])

    def test_a_diagnosis_has_its_wait_graph(self) -> None:
        logs = SCENARIOS.parent / "docs/guides/samples/logs"
        self.rehearse("diagnose", logs, status=1)
        self.show()
        self.assertEqual(self.each(".wait strong"), ["Rank 2", "Ranks 0-1,3"])
        self.assertEqual(self.edges(".edge.cause"), ["1>0"])
        self.assertIn("Culprit: rank 2, on gpu02", self.text(".advice"))
        self.assertNotIn("clock", self.text(".tiles"))

    def test_a_timeline_is_to_scale_and_can_be_steered(self) -> None:
        [run] = self.simulate(LATE)
        self.show()
        self.each(".timeline", "node.scrollIntoView({block: 'center'})")
        self.browser.settle()
        self.assertEqual(self.each(".plot .heading"), ["critical path", "Device 0", "Device 1"])
        self.assertIn("Simulated time (ms)", self.text(".axis"))
        [waiting], [_, transfer, _] = self.boxes(".plot .waiting"), self.boxes(".plot .transfer")
        self.assertEqual(waiting["y"], transfer["y"])
        self.assertAlmostEqual(waiting["right"], transfer["left"], delta=0.5)
        self.assertAlmostEqual(waiting["width"] / (transfer["right"] - waiting["left"]),
                               1000 / run["time_us"], delta=0.005)
        late, mark = self.boxes(".plot .compute")[-1], self.boxes(".plot .critical")[-1]
        self.assertAlmostEqual(mark["left"], late["left"], delta=0.5)
        self.assertAlmostEqual(mark["top"], late["bottom"], delta=2)

        point = waiting["x"] + waiting["width"] / 2, waiting["y"] + 5
        self.browser.mouse("mouseMoved", *point)
        self.assertRegex(self.text("#tooltip *:not(dl)"),
                         "all_reduce 'gradients' on world Line 6 Device 0 .*Waiting for others 1 ms Transfer")
        ticks = self.each(".axis .tick")
        self.browser.mouse("mouseWheel", *point, deltaX=0, deltaY=-50, modifiers=2)
        self.assertGreater(self.boxes(".plot .transfer")[1]["left"], transfer["left"] + 20)
        zoomed = self.boxes(".plot .transfer")[1]["left"]
        self.browser.mouse("mousePressed", *point, button="left", clickCount=1)
        self.browser.mouse("mouseMoved", point[0] - 40, point[1], button="left")
        self.browser.mouse("mouseReleased", point[0] - 40, point[1], button="left", clickCount=1)
        self.assertAlmostEqual(self.boxes(".plot .transfer")[1]["left"], zoomed - 40, delta=1)
        self.each(".timeline", "node.focus()")
        self.browser.press("0", "ArrowRight", "ArrowDown", "ArrowDown", "Home")
        self.assertEqual(self.each(".axis .tick"), ticks)
        self.assertRegex(self.text("#tooltip *:not(dl)"), "compute Line 5 Device 1 .*Critical yes")
        self.browser.press("+", "+")
        self.assertNotEqual(self.each(".axis .tick"), ticks)
        self.assertIn("--set gpus=", self.text("#sweeps .empty"))
        self.assertIn("rehearse bench", self.text("#bandwidth .empty"))

    def test_a_cycle_is_drawn_beside_its_lines(self) -> None:
        self.rehearse("run", SCENARIOS / "gallery/clique-order.broken.yaml", "--backend", "sim",
                      "--assume", "runtime_connect=false")
        self.show()
        self.assertEqual(self.each(".wait strong"),
                         ["Device 0", "Device 2", "Device 3", "Device 1", "Devices 0-3"])
        self.assertEqual(self.edges(".edge.cause"), ["0>1", "1>2", "2>3", "3>0"])
        self.assertEqual(self.edges(".edge:not(.cause)"), ["4>0", "4>1", "4>2", "4>3"])
        cards, arrows = self.boxes(".wait"), self.boxes(".edge.cause path")
        self.assertAlmostEqual(arrows[0]["top"], cards[0]["bottom"], delta=3)
        self.assertAlmostEqual(arrows[0]["bottom"], cards[1]["top"], delta=3)
        self.assertEqual(self.each(".line.cause .letters"), ["AC", "BD"])
        self.assertIn("clique: row", self.each(".line.cause code")[1])
        self.assertGreater(self.boxes(".source")[0]["left"], cards[0]["right"])

    def test_a_prediction_stands_beside_the_real_run(self) -> None:
        traces = (SCENARIOS.parent / "tests/fuzz/corpus/profiler/collectives").read_text()
        (self.folder / "job").mkdir()
        for rank, trace in enumerate(traces.split("\n====\n")):
            (self.folder / f"job/{rank}.json").write_text(trace)
        self.rehearse("import", "job", "-o", "job.yaml")
        self.rehearse("run", "job.yaml", "--backend", "sim")
        compared = json.loads(self.rehearse("compare", "profiler", "sim", "--json"))
        self.show()
        cells = [cell.replace("\xa0", " ") for cell in self.each("#predictions td")]
        self.assertEqual(cells[1:5], ["all_reduce on world", "256 B", "2", "50 µs"])
        self.assertEqual(cells[6], f"−{compared['transfer_error_percent']:.1f}%")
        measured, predicted = self.boxes("#predictions td rect")
        self.assertAlmostEqual(predicted["width"] / measured["width"],
                               compared["transfers"][0]["b_us"] / 50, delta=0.01)
        self.assertIn("real", self.each("#runs .badge"))
        self.assertEqual(self.each("#predictions .heading"), ["Measured", "Predicted"])
        self.assertRegex(self.text("#predictions .tiles"), "Likely.* to .*the real time is")
        [likely], [plot] = self.boxes("#predictions .plot .range"), self.boxes("#predictions .plot")
        self.assertGreater(likely["left"], plot["left"] + plot["width"] / 2)

    def test_a_run_of_the_first_release_still_shows_its_hang(self) -> None:
        self.simulate("hang.yaml")
        self.alter("DELETE FROM waits")
        self.show()
        self.assertIn("device 3: finished without arriving", self.each(".finding li"))
        self.assertIn("No wait graph was recorded", self.text(".finding"))
        self.assertEqual(self.each(".line.cause .line-number"), ["13"])
        self.assertEqual(len(self.each(".plot .stuck")), 3)

    def test_4096_devices_are_two_classes(self) -> None:
        [step] = self.simulate("data-parallel.yaml", "--set", "gpus=4096", "--set", "steps=2")
        self.simulate("hang.yaml", "--set", "gpus=4096")
        self.show(scheme="dark")
        self.assertEqual(self.each(".wait strong")[:2], ["Device 131", "Devices 0-130,132-4095"])
        self.assertEqual(self.edges(".edge.cause"), ["1>0"])
        self.assertEqual(self.each(".plot .heading")[1:],
                         ["Device 131culprit", "Devices 0-130,132-4095 · 4,095 alike"])
        self.assertIn("4,096 devices are in 2 classes", self.text("#timeline"))
        self.assertEqual(self.each("body", "getComputedStyle(node).backgroundColor"),
                         ["rgb(17, 21, 26)"])
        self.each(f"[data-run='{step['run']}']", "node.click()")
        self.browser.settle()
        self.assertIn("data-parallel", self.text("#run h2"))
        self.assertIn("4,096 devices are in 1 class", self.text("#timeline"))
        self.assertLess(self.boxes(".plot")[0]["height"], 300)

    def test_a_culprit_outside_the_sample_has_a_row(self) -> None:
        self.simulate("hang.yaml")
        self.alter("DELETE FROM ops WHERE device = 3; UPDATE runs SET ops_sample = 'a few'")
        self.show()
        self.assertIn("Device 3 · no op recordedculprit", self.each(".plot .heading"))
        self.assertRegex(self.text("#timeline"), "culprit’s empty row.*--record all")

    def test_the_verdict_is_that_of_check(self) -> None:
        (self.folder / "job.yaml").write_text(MAY_HANG)
        self.rehearse("check", "job.yaml")
        self.show()
        self.assertEqual(self.text("h1"), "job: clean; 2 warnings")
        self.assertEqual(self.each("#runs .badge:not(.clock)"), ["! warning"] * 2 + ["✓ pass"])
        self.assertIn("only under a harsher assumption", self.text(".tiles"))
        self.rehearse("check", SCENARIOS / "data-parallel.yaml", "--max-steps", "1", status=3)
        self.show()
        self.assertEqual(self.text("h1"), "1 run is inconclusive; 2 warnings")
        self.assertEqual(self.text("#run h2 .badge"), "? open")
        self.assertIn("raise --max-steps", self.text("#caveat"))

    def test_backends_that_differ_head_the_page(self) -> None:
        (self.folder / "job.yaml").write_text(LATE.replace("64000000", "1, init: 1") +
                                              "expect: {outcome: [completed, error]}")
        self.rehearse("run", "job.yaml", "--backend", "mock,stub", status=1)
        self.show()
        self.assertEqual(self.text("h1"), "Backends differ on job")
        self.assertRegex(self.text("#differences td"),
                         "job +mock .* stub .* the outcome is completed against error")
        self.assertEqual(self.each("#runs .badge.bad"), ["≠ differs"] * 2)

    def test_a_long_run_is_summed_up_and_keeps_its_hang(self) -> None:
        self.simulate(UNEVEN, "--record", "all", status=1)
        self.show()
        self.assertIn("are summed up", self.text("#timeline"))
        times = self.browser.evaluate(f"""{ROWS}.filter(row => row.name === 'main').map(row =>
            row.bars.flatMap(bar => bar.shape.times).filter(([kind]) => kind === 'compute')
                .reduce((sum, [, time]) => sum + time, 0))""")
        self.assertEqual(times, [sum(range(100_000, 170_000))] * 2)
        stuck, compute = self.boxes(".plot .stuck")[-1], self.boxes(".plot .compute")[-1]
        self.assertAlmostEqual(compute["right"], stuck["left"], delta=2)
        self.each(".timeline", "node.focus()")
        self.browser.press("ArrowRight", "ArrowDown", "ArrowDown", "ArrowDown", "Home")
        self.assertRegex(self.text("#tooltip *:not(dl)"), r"\d+ ops Longest compute")

    def test_each_stage_of_a_long_pipeline_has_a_row(self) -> None:
        self.simulate("pipeline-1f1b.yaml", "--set", "gpus=40", "--set", "microbatches=48")
        self.show()
        self.assertEqual(self.each(".plot .heading"), ["critical path", "Overview"])
        stages = self.boxes(".plot .compute")[1:]
        self.assertEqual(len(stages), 40)
        for earlier, later in itertools.pairwise(stages):
            self.assertLess(earlier["left"], later["left"])
            self.assertGreater(earlier["right"], later["right"])
        self.assertLess(self.boxes(".plot")[0]["height"], 600)

    def test_charts_keep_clocks_apart_on_a_phone(self) -> None:
        (self.folder / "measured.log").write_text(MEASURED)
        self.rehearse("import", "measured.log", "--devices", "8", "--gpus-per-node", "8")
        bench = ["bench", "all_reduce", "--devices", "8", "-b", "1M", "-f", "16", "--json"]
        last = json.loads(self.rehearse(*bench, "-e", "256M", "--backend", "sim").splitlines()[-1])
        self.rehearse(*bench, "-e", "1M", "-n", "1")
        sweep = self.simulate("data-parallel.yaml", "--set", "layers=2,4,6")
        self.show(width=360)
        self.assertLessEqual(self.browser.evaluate("document.documentElement.scrollWidth"), 360)
        self.assertCountEqual(
            self.each("#bandwidth .card",
                      "[...node.querySelectorAll('li')].map(li => li.textContent)"),
            [["measured on GPUs, measured.log", "simulated, h100"], ["host clock, mock"]])
        card = "#bandwidth .card:has(.simulated)"
        self.assertEqual(
            self.each(f"{card} .chart .curve", "getComputedStyle(node).strokeDasharray"),
            ["none", "5px, 4px", "5px, 4px"])
        self.each(f"{card} .legend + .chart", "node.focus()")
        self.browser.settle()
        self.browser.press("ArrowRight", "ArrowRight", "ArrowRight")
        self.assertRegex(self.text("#tooltip *:not(dl)"),
                         "Size 256 MiB measured on GPUs, measured.log 350 GB/s"
                         f" .* h100 {last['busbw']:.4g} GB/s")
        self.each(f"{card} .chart + .chart", "node.focus()")
        self.browser.settle()
        self.browser.press("ArrowRight", "ArrowRight", "ArrowRight")
        self.assertIn(f"{last['busbw'] / 350:.3g}×", self.text("#tooltip"))

        self.assertEqual(self.each("#sweeps .axis-title"), ["Time (ms), simulated", "layers"])
        [path] = self.each("#sweeps .chart .curve", "node.getAttribute('d')")
        floor = self.each("#sweeps .baseline", "node.getBBox().y")[0]
        heights = [floor - float(y) for y in re.findall(r",([\d.]+)", path)]
        for height, run in zip(heights, sweep, strict=True):
            self.assertAlmostEqual(height / heights[-1], run["time_us"] / sweep[-1]["time_us"],
                                   delta=0.01)

    def test_a_sweep_of_two_parameters_can_be_explored(self) -> None:
        self.simulate("data-parallel.yaml", "--set", "gpus=2,4,8,16,32", "--set", "layers=1,2")
        self.show()
        self.assertEqual(self.each("#sweeps li"), ["layers=1", "layers=2"])
        self.each("select", "node.dispatchEvent(new Event('change'), node.selectedIndex = 1)")
        self.assertEqual(len(self.each("#sweeps li")), 5)
        self.each("#sweeps summary", "node.click()")
        self.browser.settle()
        self.assertEqual(len(self.each("#sweeps tbody tr")), 10)
        self.each("input", "node.focus()")
        self.browser.call("Input.insertText", text="GPUS=16")
        self.assertEqual(len(self.each("#runs tbody tr:not([hidden])")), 2)

    def test_a_sweep_may_be_over_machines_and_seeds(self) -> None:
        for machine, seed in itertools.product(("a100", "h100"), "123"):
            self.simulate(LATE + "faults: [jitter: {compute: 0.2}]", "--machine", machine,
                          "--seed", seed)
        self.show()
        self.assertEqual(self.each("#sweeps option"), ["machine", "seed"])
        self.assertEqual(self.each("#sweeps .chart .tick")[:-3:-1], ["a100", "h100"])
        [whiskers] = self.each("#sweeps .whiskers", "node.getAttribute('d')")
        self.assertEqual(whiskers.count("M"), 2)

    def test_settings_that_move_together_make_one_curve(self) -> None:
        for gpus in 2, 4, 8:
            self.simulate("data-parallel.yaml", "--set", f"gpus={gpus}",
                          "--set", f"layers={16 // gpus}", "--tag", f"try-{gpus}")
        self.show()
        self.assertEqual(self.each("#sweeps li"), ["simulated, h100"])
        self.assertIn("these change too: layers, tag", self.text("#sweeps"))

    def test_history_is_a_curve_over_commits(self) -> None:
        for time in "1ms", "1ms", "2ms", "2ms":
            self.simulate(LATE.replace("1ms", time))
        self.simulate(LATE.replace("name: gradients", "when: device == 0"), status=1)
        self.alter("UPDATE runs SET git_commit = printf('%.40c', char(96 + rowid)),"
                   " git_dirty = rowid = 5")
        self.show()
        self.assertEqual(self.each("#history .chart .tick")[:-6:-1],
                         ["aaaaaaa", "bbbbbbb", "ccccccc", "ddddddd", "eeeeeee+"])
        slower, broken = self.each("#history .changes li")
        self.assertRegex(slower, r"ccccccc: now .*ms \(\+\d+\.\d%\)")
        self.assertEqual(broken, "eeeeeee+: now deadlock (failed)")
        [path] = self.each("#history .chart .curve", "node.getAttribute('d')")
        first, second, third, fourth = (float(y) for y in re.findall(r",([\d.]+)", path))
        self.assertEqual((first, third), (second, fourth))
        self.assertLess(third, second - 50)

    def test_hostile_names_stay_text(self) -> None:
        self.simulate(HOSTILE_SCENARIO, "--tag", HOSTILE, status=1)
        self.alter("UPDATE runs SET path = CAST(x'3cff' AS TEXT), backend = '<b>',"
                   " parameters = json_object('__proto__', '<i>')")
        self.show()
        self.assertEqual(self.each("img, b, i, script", "node.tagName"), ["SCRIPT", "SCRIPT"])
        for place in "h1", "#runs a", ".finding h4", ".wait", ".source", "#facts", ".label":
            self.assertIn(HOSTILE, self.text(place), place)
        self.assertIn("__proto__=<i>", self.text("#run"))

        # The policy is a second guard.
        self.assertEqual(self.browser.complaints, [])
        self.browser.evaluate("document.body.insertAdjacentHTML('beforeend',"
                              " '<hr onclick=\"document.title = 1\">');"
                              " document.querySelector('hr').click()")
        self.assertIn(HOSTILE, self.text("title"))
        self.browser.settle()
        self.assertIn("Content Security Policy", json.dumps(self.browser.complaints.pop()))


if __name__ == "__main__":
    unittest.main()
