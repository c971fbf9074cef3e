//! Readies a recipe for the engine.

use crate::engine::Plan;
use crate::expr::parse_range;
use crate::inputs::{InputError, PlacedProgram};
use crate::recipe::Recipe;
use crate::symbols::Symbols;

pub(crate) fn plan_of(recipe: &Recipe) -> Result<Plan<'_>, InputError> {
    plan_with(recipe, None)
}

/// Plans a run, whose files may have been read into `program` already. The engine does not know how places are typed, so
/// it is lent a parser for them.
pub(crate) fn plan_with(
    recipe: &Recipe,
    program: Option<PlacedProgram>,
) -> Result<Plan<'_>, InputError> {
    let plan = Plan::new(recipe, program, |word, placed| {
        Ok(parse_range(word, &Symbols::new(placed.clone()))?.base)
    })?;
    let symbols = Symbols::new(plan.placed_program().clone());
    for place in &recipe.options.flags {
        crate::expr::PlaceText::flag(place, &symbols).map_err(|cause| InputError::Place {
            option: "--flag",
            cause,
        })?;
    }
    Ok(plan)
}
