"""Run one trial function over many parameter sets."""

import collections
import contextlib
import copy
import inspect
import logging
import pickle
import queue
import sys
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from mjkin.errors import TrialError
from mjkin.interrupts import uninterrupted
from mjkin.paths import checked_path
from mjkin.processes import core_count
from mjkin.scene.specs import FilePath
from mjkin.spatial import positive
from mjkin.trials.sweeps import supervisor, values
from mjkin.trials.sweeps.fingerprint import fingerprints
from mjkin.trials.sweeps.journal import ERROR, STATUS, Journal, open_journal, row_of
from mjkin.trials.sweeps.pickling import pickled
from mjkin.trials.sweeps.supervisor import Job

_log = logging.getLogger("mjkin")


@dataclass(frozen=True)
class _Trial:
    param: dict[str, Any]
    encoded: dict[str, Any]
    pickled: bytes


def sweep(
    trial_fn: Callable[..., Mapping[str, Any]],
    params: Iterable[Mapping[str, Any]],
    out: FilePath,
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    timeout: float | None = None,
    retry_failed: bool = False,
    progress: bool = True,
) -> list[dict[str, Any]]:
    """Call `trial_fn(**param)` for each of `params`, in parallel, and keep what it returns.

    Each result is on disk as it arrives. A sweep into the same folder runs only the parameter
    sets that have no result there yet. A trial that raises, hangs or crashes fails alone.

    Args:
        trial_fn: Returns a dict of numbers, text, arrays or poses. It runs in another process,
            and may be defined anywhere: in a script, a notebook or a closure.
        params: One dict of keyword arguments per trial.
        out: A folder for `results.jsonl` and `results.csv`.
        workers: How many local processes; by default one per core.
        executor: A `concurrent.futures` executor or a Dask client, in place of `workers`.
        timeout: Wall-clock seconds that one trial may take.
        retry_failed: Whether to run again the trials that failed in an earlier sweep.
        progress: Whether to show a progress bar.

    Returns:
        One dict per trial, in the order of `params`: its parameters, `trial_status` ("ok",
        "raised", "timeout" or "crashed"), `trial_error` and its results. A result that differs
        from the parameter of the same name is called `result_<name>`.
    """
    out = checked_path(out, TrialError, "results")
    if timeout is not None:
        timeout = positive(timeout, "timeout", TrialError)
    executor = _checked_executor(executor, workers)
    trials = _trials(trial_fn, params)
    function = pickled(trial_fn, "The trial function")
    versions = fingerprints(trial_fn, {key: trial.param for key, trial in trials.items()})
    sweep_id, folder, import_path = uuid.uuid4().hex, str(Path.cwd()), tuple(map(str, sys.path))

    with open_journal(out) as journal:
        journal.set_plan(list(trials))
        kept = [journal.records[key] for key in trials if key in journal.records]
        kept = [record for record in kept if record["status"] == "ok" or not retry_failed]
        _warn_if_outdated(kept, versions, out)
        done = {record["key"] for record in kept}
        jobs = {
            key: Job(sweep_id, function, trial.pickled, _seed(key), timeout, folder, import_path)
            for key, trial in trials.items()
            if key not in done
        }
        failed = sum(record["status"] != "ok" for record in kept)
        with (
            tqdm(total=len(trials), initial=len(done), unit="trial", disable=not progress) as bar,
            _executor_for_sweep(executor, workers, sweep_id) as pool,
            contextlib.closing(_outcomes(pool, jobs)) as outcomes,
        ):
            for key, outcome in outcomes:
                record = {"key": key, "param": trials[key].encoded, **outcome}
                with uninterrupted():
                    journal.add(record | {"function": versions[key]})
                failed += outcome["status"] != "ok"
                bar.set_postfix_str(f"{failed} failed" if failed else "", refresh=False)
                bar.update()
    _warn_of_failures(journal)
    return [row_of(trial.param, journal.records[key]) for key, trial in trials.items()]


def _checked_executor(executor: Any, workers: object) -> Executor | None:
    if executor is None:
        if workers is not None and positive(workers, "workers", TrialError) % 1:
            raise TrialError(f"workers must be a whole number, but is {workers!r}.")
        return None
    if workers is not None:
        raise TrialError("Give workers or executor, not both: an executor has its own workers.")
    if hasattr(executor, "get_executor"):  # a Dask client, whose own futures are of another kind
        return executor.get_executor()
    if not hasattr(executor, "submit"):
        raise TrialError(
            f"executor must be a concurrent.futures executor or a Dask client, but is {executor!r}."
        )
    return executor


def _trials(trial_fn: Callable[..., Any], params: Iterable[Any]) -> dict[str, _Trial]:
    """The trials by key. A key follows from the parameters, not from their place in the list."""
    if not callable(trial_fn):
        raise TrialError(f"trial_fn must be a function, but is {trial_fn!r}.")
    if isinstance(params, Mapping) or not isinstance(params, Iterable):
        raise TrialError(
            "params must be a list with one dict per trial, such as [{'mass': 0.1}, {'mass': 0.2}]."
        )
    signature = None
    with contextlib.suppress(ValueError):  # some compiled functions have none
        signature = inspect.signature(trial_fn, follow_wrapped=False)
    trials, repeats = {}, collections.Counter[str]()
    for index, param in enumerate(params):
        what = f"params[{index}]"
        _check_param(param, what, signature)
        encoded = {
            name: values.encode(value, f"{what}[{name!r}]", describe=True)
            for name, value in param.items()
        }
        name = values.digest(encoded)
        key = f"{name}-{repeats[name]}"
        repeats[name] += 1
        pickled_param = pickled(dict(param), what)
        trials[key] = _Trial(_copied(param, pickled_param), encoded, pickled_param)
    return trials


def _copied(param: Mapping[str, Any], pickled_param: bytes) -> dict[str, Any]:
    """The parameters as they are now: a generator may go on to change the same array or list."""
    try:
        return copy.deepcopy(dict(param))
    except TypeError:  # a read-only mapping can be pickled, but not copied
        return pickle.loads(pickled_param)


def _check_param(param: object, what: str, signature: inspect.Signature | None) -> None:
    if not isinstance(param, Mapping) or not all(isinstance(name, str) for name in param):
        raise TrialError(f"{what} must be a dict of keyword arguments, but is {param!r}.")
    if STATUS in param or ERROR in param:
        raise TrialError(f"{what} uses {STATUS!r} or {ERROR!r}, the sweep's own. Rename it.")
    try:
        if signature:
            signature.bind(**param)
    except TypeError as error:
        raise TrialError(
            f"{what} does not fit the trial function, which takes {signature}: {error}."
        ) from None


def _seed(key: str) -> int:
    return int(values.digest(key)[:8], 16)


@contextlib.contextmanager
def _executor_for_sweep(
    executor: Executor | None, workers: int | None, sweep_id: str
) -> Iterator[Executor]:
    with contextlib.ExitStack() as stack:
        if executor is None:
            executor = stack.enter_context(ThreadPoolExecutor(int(workers or core_count())))
        stack.callback(supervisor.end_sweep, sweep_id)
        yield executor


def _outcomes(
    executor: Executor, jobs: Mapping[str, Job]
) -> Generator[tuple[str, dict[str, Any]], None, None]:
    """Each job's outcome, as it arrives."""
    lost = []
    with contextlib.closing(_as_completed(executor, jobs, attempt=0)) as finished:
        for key, outcome in finished:
            if isinstance(outcome, dict):
                yield key, outcome
            else:
                lost.append(key)
    # A worker of the executor died while it had these. Run singly, only the cause fails again.
    for key in lost:
        with contextlib.closing(_as_completed(executor, {key: jobs[key]}, attempt=1)) as finished:
            _, outcome = next(finished)
        if not isinstance(outcome, dict):
            error = f"The executor lost it twice. {type(outcome).__name__}: {outcome}"
            outcome = {"status": "crashed", "error": error}
        yield key, outcome


def _as_completed(
    executor: Executor, jobs: Mapping[str, Job], attempt: int
) -> Generator[tuple[str, dict[str, Any] | BaseException], None, None]:
    arrived: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
    waiting: dict[Future[Any], str] = {}
    unsent = collections.deque(jobs)
    try:
        while unsent or waiting:
            if unsent and arrived.empty():
                key = unsent.popleft()
                try:
                    future = executor.submit(supervisor.run_job, jobs[key], attempt)
                except Exception as error:
                    raise _stopped(error) from error
                waiting[future] = key
                future.add_done_callback(arrived.put)
                continue
            future = arrived.get()
            failure = CancelledError() if future.cancelled() else future.exception()
            if isinstance(failure, TrialError):
                raise failure
            if isinstance(failure, BrokenExecutor | CancelledError | ImportError):
                raise _stopped(failure) from failure
            yield waiting.pop(future), failure or future.result()
    finally:
        for future in waiting:
            future.cancel()


def _stopped(error: BaseException) -> TrialError:
    return TrialError(
        f"The executor cannot run trials ({error!r}). Finished trials are kept: "
        "sweep again into the same folder, with a working executor, to run the rest."
    )


def _warn_if_outdated(records: list[dict[str, Any]], versions: dict[str, str], out: Path) -> None:
    if count := sum(record.get("function") != versions[record["key"]] for record in records):
        _log.warning(
            "The trial function has changed since %d of the results in %s were made. They are "
            "reused all the same; use another folder to run them again.",
            count,
            out,
        )


def _warn_of_failures(journal: Journal) -> None:
    records = [journal.records[key] for key in journal.plan]
    if failures := [record for record in records if record["status"] != "ok"]:
        first = failures[0]
        _log.warning(
            "%d of %d trials failed; retry_failed=True runs them again. The first had %s:\n%s",
            len(failures),
            len(records),
            {name: values.decode(value) for name, value in first["param"].items()},
            first.get("traceback") or first.get("error"),
        )
