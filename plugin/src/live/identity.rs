//! Who runs a command, by the API server's word.

use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::api::PostParams;

use super::connection::Management;
use crate::error::{Error, Result};

impl Management {
    pub async fn user(&self) -> Result<String> {
        let reviews: kube::Api<SelfSubjectReview> = kube::Api::all(self.api.client().clone());
        let unknown = |cause: String| {
            Error::new(format!("the API server does not say who you are: {cause}")).hint("try `kubectl auth whoami`")
        };
        let review = reviews.create(&PostParams::default(), &SelfSubjectReview::default()).await;
        let status = review.map_err(|error| unknown(error.to_string()))?.status;
        status.and_then(|it| it.user_info?.username).ok_or_else(|| unknown("its answer has no name".into()))
    }
}
