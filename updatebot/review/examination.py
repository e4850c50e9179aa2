"""Gather the evidence on one comparison: its renders, and the experiments on its values."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from updatebot.helm.template import RenderFailure, helm_path
from updatebot.kubernetes.crds import crds_in
from updatebot.model.apis import GroupKind, RepositoryApis
from updatebot.model.changes import Comparison
from updatebot.model.repairs import Repair, repaired
from updatebot.review.custom_resources import Installed, ResourceReport, by_kind, check_resources
from updatebot.review.evidence import ChartOutput, Evidence, Rendering
from updatebot.review.experiments import stand_ins
from updatebot.review.experiments.added import WrittenKey, try_added
from updatebot.review.experiments.diagnosis import Diagnosis, diagnose
from updatebot.review.experiments.edits import as_edited
from updatebot.review.experiments.refused import refused_values
from updatebot.review.experiments.sources import sources_of
from updatebot.review.experiments.stand_ins import Choice
from updatebot.review.field_faults import FieldFault, type_faults
from updatebot.review.image_faults import image_faults
from updatebot.review.rendering.cluster import Setting, first_trial, settle
from updatebot.review.rendering.renderer import ChartRenderer
from updatebot.review.rendering.trial import Budget, BudgetSpent, Data, HelmBroke, Rendered, Trial
from updatebot.review.repairs.search import Leads, RepairSearch
from updatebot.review.schemas import ValuesSchema
from updatebot.support.data import KeyPath, dotted, is_within, walk
from updatebot.support.errors import Unreadable

# Any other complaint of a schema is about what the value says, and a repair must not get around that.
_ABOUT_THE_KEY = ("type", "additionalProperties")


class Charts(NamedTuple):
    """What all the comparisons of an upgrade share."""

    evidence: Evidence
    old: ChartRenderer
    new: ChartRenderer
    repository: RepositoryApis
    effective: frozenset[WrittenKey] = frozenset()  # The added values that have shown an effect on an earlier one.


@dataclass
class Case:
    """A comparison, with one choice of stand-ins."""

    comparison: Comparison
    evidence: Evidence
    search: RepairSearch | None = None


def cases_of(comparison: Comparison, charts: Charts, renders: int, leads: Leads | None) -> list[Case]:
    """Without `leads`, no repair is looked for."""
    examination = _Examination(comparison, charts, Budget(renders), leads)
    if not helm_path():
        return [examination.unrendered(Rendering(lacks_helm=True))]
    values = comparison.after.values if comparison.after.chart else comparison.before.values
    choices = stand_ins.choices(values, [charts.old.names, charts.new.names])
    return [examination.case(choice) for choice in choices]


def values_schema(comparison: Comparison, evidence: Evidence) -> ValuesSchema:
    assert evidence.new.chart
    before, after = (stand_ins.with_unknowns(side.values) for side in (comparison.before, comparison.after))
    return ValuesSchema(evidence.old.chart, evidence.new.chart, before, after)


class _Examination:
    def __init__(self, comparison: Comparison, charts: Charts, budget: Budget, leads: Leads | None) -> None:
        self._comparison = comparison
        self._sides = comparison.before, comparison.after
        self._charts = charts
        self._leads = leads
        self._first_trial = first_trial(comparison, charts.old, charts.new, charts.repository.names, budget)
        self._schema = values_schema(comparison, charts.evidence)

    def unrendered(self, rendering: Rendering, diagnosis: Diagnosis | None = None) -> Case:
        old, new = self._charts.old, self._charts.new
        before, after = self._sides
        rendering = replace(
            rendering,
            # Those in crds/ outlive their release.
            before=ChartOutput(packaged_crds=old.packaged_crds(before.values.data) if after.chart else ()),
            after=ChartOutput(packaged_crds=new.packaged_crds(after.values.data)),
            crd_schemas=new.manifests.schemas,
        )
        evidence = replace(self._charts.evidence, rendering=rendering, schema=self._schema.validation)
        return Case(self._comparison, replace(evidence, diagnosis=diagnosis or Diagnosis()))

    def case(self, choice: Choice) -> Case:
        try:
            return self._case(choice)
        except HelmBroke as error:
            is_old = error.side == "old"
            return self.unrendered(
                Rendering(old_failure=error.failure) if is_old else Rendering(new_failure=error.failure)
            )
        except BudgetSpent as error:
            return self.unrendered(Rendering(), Diagnosis(interruption=error))
        except Unreadable as error:
            return self.unrendered(Rendering(new_failure=RenderFailure(str(error))))

    def _case(self, choice: Choice) -> Case:
        before, after = (stand_ins.filled(side.values, choice) for side in self._sides)
        setting = settle(self._first_trial, before, after)
        old, new = setting.trial.old.attempt(before), setting.trial.new.attempt(after)
        if isinstance(old, RenderFailure):
            # The old chart may refuse a stand-in. Its defaults then let the rest be reviewed.
            without_text = {path: each if isinstance(each, bool) else None for path, each in choice.items()}
            return self._case(without_text) if without_text != choice else self.unrendered(Rendering(old_failure=old))

        diagnosis = Diagnosis(steering=[path for path, stand_in in choice.items() if stand_in is None])
        schema = ValuesSchema(self._charts.old.chart, self._charts.new.chart, before, after) if choice else self._schema
        search = self._search(setting.trial, after, schema)
        case = self.unrendered(Rendering(new_failure=new if isinstance(new, RenderFailure) else None), diagnosis)
        try:
            if isinstance(new, Rendered):
                case.evidence = self._with_outputs(case.evidence, setting, old, new)
            self._diagnose(diagnosis, setting.trial, before, after, search)
            after = repaired(after, search.proven) if isinstance(new, RenderFailure) else after
            if isinstance(new, RenderFailure) and (mended := setting.trial.new.render(after)):
                case.evidence = self._with_outputs(case.evidence, setting, old, mended)
            diagnosis.steering += self._steering(setting.trial, before, after, choice, schema, diagnosis)
            faults = [_with_sources(fault, setting.trial, after) for fault in case.evidence.faults]
            faults = [fault for fault in faults if fault.finding.made_from or not fault.only_if_ours]
            case.evidence = replace(case.evidence, faults=faults)
            if self._comparison.by_hand and isinstance(new, Rendered):
                self._try_added(diagnosis, setting.trial, after)
        except (BudgetSpent, HelmBroke) as error:
            diagnosis.interruption = error
        return replace(case, search=search)

    def _diagnose(self, diagnosis: Diagnosis, trial: Trial, before: Data, after: Data, search: RepairSearch) -> None:
        """Only another chart can lose a value, or have other defaults."""
        comparison = self._comparison
        if comparison.before.chart and comparison.after.chart and not comparison.keeps_its_chart:
            before = as_edited(comparison, trial, before, after) if comparison.by_hand else before
            diagnose(diagnosis, trial, before, after, search)
        elif isinstance(failure := trial.new.attempt(after), RenderFailure):
            diagnosis.refused = refused_values(trial, after, failure.reason)

    def _try_added(self, diagnosis: Diagnosis, trial: Trial, after: Data) -> None:
        for value in try_added(self._comparison, trial.new, after, self._charts.effective):
            if value.has_effect or not diagnosis.ignored.get(value.path):  # A lost one is named already.
                diagnosis.added.append(value)

    def _search(self, trial: Trial, values: Data, schema: ValuesSchema) -> RepairSearch:
        refused = [each.path for each in self._schema.violations if each.path and each.keyword in _ABOUT_THE_KEY]
        # What we cannot read may be what gives a key its effect.
        may_drop = not self._comparison.after.values.gaps and not self._comparison.after.values.doubts
        return RepairSearch(trial, values, schema, refused_by_schema=refused, may_drop=may_drop, leads=self._leads)

    def _steering(
        self, trial: Trial, before: Data, after: Data, choice: Choice, schema: ValuesSchema, diagnosis: Diagnosis
    ) -> list[KeyPath]:
        """A stand-in that the new chart or its schema refuses says nothing of the real value."""
        newly_refused = [
            *diagnosis.refused,
            *(each.path for each in schema.violations if each not in self._schema.violations),
        ]
        refused = [
            path for path, each in choice.items() if not isinstance(each, bool) and is_within(path, newly_refused)
        ]
        return [*refused, *stand_ins.steering(trial.old, before, choice), *stand_ins.steering(trial.new, after, choice)]

    def _with_outputs(self, evidence: Evidence, setting: Setting, old: Rendered, new: Rendered) -> Evidence:
        rendering = evidence.rendering
        differ = old.manifest.less(new.manifest).fields != new.manifest.less(old.manifest).fields

        def output(own: Rendered, other: Rendered, so_far: ChartOutput) -> ChartOutput:
            differing = own.manifest.less(other.manifest).objects
            steady = own.subject.randomness.steady(differing) if differ else differing
            return replace(so_far, manifest=own.manifest, differing=steady)

        rendering = replace(
            rendering,
            before=output(old, new, rendering.before),
            after=output(new, old, rendering.after),
            succeeded=True,
            with_repairs=rendering.new_failure is not None,
            upgrade_failure=setting.upgrade_failure,
            needed_apis=setting.needed_apis,
        )
        before, after = rendering.before.differing, rendering.after.differing
        texts = [
            {str(node) for _, node in walk(side.values.data) if isinstance(node, str | int | float)}
            for side in self._sides
        ]
        faults = [*type_faults(before, after), *image_faults(before, after, ours=texts[0] & texts[1])]
        return replace(evidence, rendering=rendering, faults=faults, resources=self._resources(rendering))

    def _resources(self, rendering: Rendering) -> ResourceReport:
        """Helm installs the CRDs in crds/ that are new, and mostly leaves the others as they are."""
        old, new = by_kind(rendering.before.packaged_crds), by_kind(rendering.after.packaged_crds)
        packaged = old | new if self._comparison.installation.installer.upgrades_crds else new | old

        def installed(output: ChartOutput, from_folder: dict[GroupKind, Any]) -> Installed:
            templated = by_kind(crds_in(output.manifest))
            return Installed(output.manifest, {**from_folder, **self._charts.repository.crds, **templated})

        return check_resources(
            installed(rendering.before, old), installed(rendering.after, packaged), rendering.crd_schemas
        )


def _with_sources(fault: FieldFault, trial: Trial, values: Data) -> FieldFault:
    paths = sources_of(fault, trial.new, values)
    return fault._replace(finding=replace(fault.finding, made_from=tuple(map(dotted, paths))))


def share_repairs(cases: Sequence[Case]) -> None:
    """A repair of one release is taken by each other one on which it changes nothing, as they may share its file."""
    wanted: dict[Repair, None] = {repair: None for case in cases for repair in case.evidence.diagnosis.repairs}
    for case in cases:
        if case.search and wanted and not case.evidence.diagnosis.interruption:
            try:
                with contextlib.suppress(Unreadable):
                    case.search.take_harmless(list(wanted))
            except (BudgetSpent, HelmBroke) as error:
                case.evidence.diagnosis.interruption = error
