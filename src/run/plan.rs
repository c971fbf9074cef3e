//! Readies a recipe for the engine.

use crate::engine::Plan;
use crate::expr::parse_range;
use crate::inputs::InputError;
use crate::recipe::Recipe;
use crate::symbols::Symbols;

/// The engine knows nothing of the grammar of places, so it is lent a reader of them.
pub(crate) fn plan_of(recipe: &Recipe) -> Result<Plan<'_>, InputError> {
    Plan::new(recipe, |word, placed| {
        Ok(parse_range(word, &Symbols::new(placed.clone()))?.base)
    })
}
