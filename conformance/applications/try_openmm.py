"""OpenMM's OpenCL platform, against its reference platform."""

import subprocess
import sys
from typing import Any

import numpy as np
import pytest

openmm = pytest.importorskip("openmm")
app, unit = pytest.importorskip("openmm.app"), openmm.unit


def water(platform: str, properties: dict[str, str]) -> Any:
    """A small box of water, with particle-mesh Ewald and rigid molecules."""
    field, box = app.ForceField("tip3p.xml"), app.Modeller(app.Topology(), [])
    box.addSolvent(field, boxSize=openmm.Vec3(2, 2, 2))
    system = field.createSystem(box.topology, nonbondedMethod=app.PME, nonbondedCutoff=0.9)
    integrator = openmm.VerletIntegrator(0.0005)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform), properties)
    context.setPositions(box.positions)
    context.applyConstraints(1e-8)
    return context


def test_installation() -> None:
    printed = subprocess.check_output([sys.executable, "-m", "openmm.testInstallation"], text=True)
    assert "Reference vs. OpenCL" in printed and "All differences are within tolerance" in printed, printed


@pytest.mark.parametrize("precision", ["single", "mixed", "double"])
def test_simulation(precision: str) -> None:
    context, reference = water("OpenCL", {"Precision": precision}), water("Reference", {})
    context.setVelocitiesToTemperature(300, 1)
    reference.setState(context.getState(getPositions=True, getVelocities=True))

    def velocities_later(simulation: Any) -> Any:
        simulation.getIntegrator().step(25)
        return (
            simulation.getState(getVelocities=True)
            .getVelocities(asNumpy=True)
            .value_in_unit_system(unit.md_unit_system)
        )

    expected = velocities_later(reference)
    assert np.linalg.norm(velocities_later(context) - expected) < 1e-3 * np.linalg.norm(expected)
