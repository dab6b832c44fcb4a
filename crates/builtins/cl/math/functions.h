// The scalar math functions of one precision. Each is written once, for the type `T`.
//
// They use no tables, and branch only round rare cases or between long alternatives, so that they suit both warps and
// the CPU's vectors. Every fused operation is written out, and nothing else is fused.
#pragma once

#include "precision.h"

#include "approximations.h"
#include "polynomial.h"

#include "coefficients.h"

#include "representation.h"

#include "exponential.h"
#include "logarithm.h"
#include "power.h"
#include "trigonometric.h"

#include "hyperbolic.h"
#include "inverse_trigonometric.h"
#include "special.h"
