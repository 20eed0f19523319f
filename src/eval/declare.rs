//! The one way to declare a built-in.

/// Declares built-ins as plain Rust functions, and lists them in a static `FUNCTIONS`.
///
/// ```text
/// builtins!(
///     /// Tells whether `text` starts with any of `prefixes`.
///     #[example("STARTS_WITH('svc_backup', 'svc_')", "true")]
///     #[refused("STARTS_WITH({'a': 1}, 'a')", "expected text")]
///     #[effect(Pure)]
///     #[indexed_by(prefixes)]
///     fn STARTS_WITH<'a>(text: &'a str, prefixes: Prepared<'a, Affixes>) -> bool {
///         prefixes.iter().any(|prefix| text.starts_with(prefix))
///     }
/// );
/// ```
///
/// - Parameters are [`Param`](super::Param)s and the result is an [`Output`](super::Output).
///   Every borrow in them names the one lifetime `'a`.
/// - A test whose first parameter is text or an address also takes a list, and holds if it does for
///   any item. [`AnyItem`](super::AnyItem) asks for the same in a function that is no test.
/// - An `example` gives its value as JSON; a `refused` one gives a part of its error.
/// - `indexed_by` names a [`Prepared`](super::Prepared) parameter whose
///   [`index_key`](super::Prepare::index_key) the rule index may rely on. The function then has just
///   one other argument, the first, which is text or an address.
macro_rules! builtins {
    ($(
        $(#[doc = $doc:literal])+
        $(#[example($example:literal, $value:literal $(,)?)])+
        $(#[refused($refused:literal, $message:literal $(,)?)])*
        #[effect($effect:ident)]
        $(#[indexed_by($indexed:ident)])?
        fn $name:ident $(<$lifetime:lifetime>)? ($($parameter:ident: $type:ty),* $(,)?) -> $output:ty $body:block
    )+) => {
        $(
            #[allow(non_snake_case, clippy::needless_lifetimes, clippy::too_many_arguments)]
            #[inline(always)]
            fn $name $(<$lifetime>)? ($($parameter: $type),*) -> $output $body
        )+

        #[allow(clippy::extra_unused_lifetimes, clippy::unused_unit, irrefutable_let_patterns, unused)]
        pub(crate) static FUNCTIONS: &[$crate::eval::Function] = &[$({
            use $crate::eval::*;
            use $crate::diagnostic::Diagnostic;
            use $crate::value::{Result, Value};

            type Plans<'a> = ($(<$type as Param<'a>>::Plan,)*);
            const NAME: &str = stringify!($name);

            struct Call(Plans<'static>);

            const fn is_itemwise<'a>() -> bool {
                Itemwise::applies(&[$(<$type as Param<'a>>::ITEMWISE),*], <$output as Output<'a>>::IS_TEST)
            }

            impl Call {
                /// `first` stands for the first argument, and may be one of its items.
                #[inline(always)]
                fn call<'a>(
                    &'a self,
                    mut first: Option<Value<'a>>,
                    is_item: bool,
                    frame: &'a Frame<'a>,
                ) -> Result<Value<'a>> {
                    let ($($parameter,)*) = &self.0;
                    $(let $parameter = match first.take() {
                        Some(value) => <$type as Param<'a>>::convert(value, frame.arena, NAME)?,
                        None => <$type as Param<'a>>::fetch($parameter, frame, NAME)?,
                    };)*
                    let ($(Some($parameter),)*) = ($($parameter,)*) else {
                        return Ok(<$output as Output<'a>>::EMPTY);
                    };
                    if is_item && let steps @ 1.. = 0 $(+ <$type as Param<'a>>::steps_for_item(&$parameter))* {
                        frame.arena.spend(steps)?;
                    }
                    $name($($parameter),*).into_value(frame.arena).map_err(|error| error.within(NAME))
                }
            }

            impl Node for Call {
                #[inline]
                fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
                    if const { !is_itemwise() } {
                        return self.call(None, false, frame);
                    }
                    let ($($parameter,)*) = &self.0;
                    let arguments: &[Option<&Term>] = &[$(<$type as Param<'a>>::argument($parameter)),*];
                    let first = arguments[0].expect("its type has an argument").eval(frame)?;
                    let Some(items) = first.items() else { return self.call(Some(first), false, frame) };
                    try_items(items, <$output as Output<'a>>::EMPTY, &|item| self.call(Some(item), true, frame))
                }

                fn shape(&self) -> Shape {
                    let ($($parameter,)*) = &self.0;
                    $(return $indexed.shape(&self.0.0);)?
                    Shape::Unknown
                }
            }

            fn plan<'a>(site: &mut CallSite<'_>) -> Result<Term, Diagnostic> {
                Ok(Term::node(Call(($(<$type as Param<'a>>::plan(site)?,)*))))
            }

            const fn parameters<'a>() -> &'static [Parameter] {
                const { &[$(Parameter { name: stringify!($parameter), arity: <$type as Param<'a>>::ARITY }),*] }
            }

            Function {
                name: NAME,
                doc: concat!($($doc, "\n"),+),
                parameters: std::borrow::Cow::Borrowed(parameters()),
                effect: Effect::$effect,
                examples: &[
                    $(Example { source: $example, result: Ok($value) },)+
                    $(Example { source: $refused, result: Err($message) },)*
                ],
                planner: Planner::Builtin(plan),
            }
        }),+];
    };
}
pub(crate) use builtins;
